"""What `summarise` pools over: plausible values in one table, or one table an imputation."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files import guess
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import Covariate, read_covariate, read_numbers
from itemgaps.files.formats.read import Data, Source, read_table
from itemgaps.files.formats.write import suffix_of
from itemgaps.files.load import load
from itemgaps.options import Names
from itemgaps.wording import some

_FROM_ITEMS = ("score", "total")
_FEWEST_VALUES = 13  # of a plausible value, as opposed to an item


@dataclass(frozen=True, eq=False)
class Draw:
    """A table of persons, and its column with this draw's outcome."""

    table: Source
    outcome: str
    codes: GapCodes

    def values(self) -> np.ndarray:
        codes = GapCodes({}, {self.outcome: {}}) if self.outcome in _FROM_ITEMS else self.codes
        return read_numbers(self.table, self.outcome, codes)

    def drawn_name(self, name: str) -> str:
        """The copy of a background variable that was drawn with this plausible value, if any."""
        copy = f"{name}_{self.outcome}"
        return copy if copy in self.table.names else name

    def covariate(self, name: str, label: bool = False) -> Covariate:
        return read_covariate(self.table, name, self.codes, label=label)


def tables_of(data: Any) -> list[Data]:
    """The tables in a frame, a file, a folder, a list of those, or a result of pv or impute."""
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        files = [path for path in Path(data).glob("*_[0-9]*") if suffix_of(path)]
        if len({re.sub(r"_\d+\.", ".", path.name) for path in files}) != 1:
            raise InputError(f"{data} does not hold one numbered set of files. Name the files.")
        return [*sorted(files, key=lambda path: (len(path.name), path.name))]
    if isinstance(data, pd.DataFrame | str | os.PathLike):
        return [data]
    if not isinstance(data, Iterable):
        return [getattr(data, "frame", data)]
    return [table for entry in data for table in tables_of(entry)]


def read_draws(
    tables: Sequence[Data], values: Names, response: str | None, used: list[str], layout: Layout
) -> Iterator[Draw]:
    """The draws, reading one table at a time. The columns `used` are never taken as items."""
    if not tables:
        raise InputError("There is no table to summarise.")
    sizes = set()
    for entry in tables:
        table = read_table(entry, layout)
        wanted = listed(values) or ([response] if response else [])
        if not wanted and len(tables) > 1:
            wanted = ["score"]
        if len(wanted) == 1 and wanted[0] in _FROM_ITEMS and _holds_items(table, wanted[0], layout):
            table = _scored_persons(table, wanted[0], used, layout)
        outcomes = _outcomes(table, values, wanted)
        if response in table.names and response not in outcomes:
            raise InputError(f"The formula explains {response}, but --values is {some(outcomes)}.")
        if not values and len(outcomes) == 1 and len(tables) == 1:
            table = _with_note_on_siblings(table, outcomes[0])
        sizes.add(len(table.frame))
        if len(tables) > 1 and (len(outcomes) > 1 or len(sizes) > 1):
            raise InputError(
                "Several tables are pooled as imputations of one: each needs the same persons, and "
                "--values must name one column."
            )
        codes = GapCodes.declared(layout, table.names)
        yield from (Draw(table, outcome, codes) for outcome in outcomes)


def _stem(name: str) -> str:
    return re.sub(r"\d+", "", name)


def _with_note_on_siblings(table: Source, outcome: str) -> Source:
    stem = _stem(outcome)
    if not stem.upper().startswith("PV") or sum(_stem(name) == stem for name in table.names) < 2:
        return table
    note = f"One plausible value gives SEs that are too small. To pool all, write {stem} ~ ...."
    return replace(table, notes=(*table.notes, note))


def _holds_items(table: Source, outcome: str, layout: Layout) -> bool:
    long = layout.item or guess.named(guess.ITEM, table.names)
    return bool(long or layout.items) or outcome not in table.names


def _scored_persons(table: Source, outcome: str, used: list[str], layout: Layout) -> Source:
    """The persons, with the mean (`score`) or the sum (`total`) of their item scores."""
    loaded = load(table, layout, columns=used, partial_credit=True)
    data = loaded.data
    person = data.person[data.observed]
    answers = np.bincount(person, minlength=data.n_persons)
    total = np.bincount(person, data.score[data.observed], data.n_persons)
    score = np.where(answers > 0, total / (answers.clip(1) if outcome == "score" else 1), np.nan)
    items = loaded.roles.item_names
    what = f"{'mean' if outcome == 'score' else 'sum'} of a person's scores"
    note = f"{outcome} is the {what} on {len(items)} items ({some(items, 5)}); gaps are skipped."
    frame = loaded.person_frame().assign(**{outcome: score})
    return replace(loaded.roles.source, frame=frame, notes=(*table.notes, note))


def _outcomes(table: Source, values: Names, wanted: list[str]) -> list[str]:
    """The columns asked for, a family named by its stem, or the one family of PV1, PV2, ...."""
    families = defaultdict(list)
    for name in table.names:
        families[_stem(name)].append(name)
    if len(wanted) == 1 and wanted[0] not in table.names and wanted[0] in families:
        return families[wanted[0]]
    if wanted and (values or wanted[0] in table.names):
        chosen = select_columns(values or wanted, table.names)
        if len(set(map(_stem, chosen))) > 1:
            raise InputError(
                f"--values takes the plausible values of one variable, which differ only by a "
                f"number. These do not: {some(chosen)}."
            )
        return chosen
    plausible = [stem for stem in families if stem.upper().startswith("PV")]
    if len(plausible) == 1:
        return families[plausible[0]]
    stems = plausible or [
        stem
        for stem, names in families.items()
        if len(names) > 1 and len(table.cells(names[0]).levels) >= _FEWEST_VALUES
    ]
    raise InputError(
        f"Name the outcome with --values: its plausible values, one column, or `score` for the "
        f"mean item score. {f'Numbered columns start with {some(stems)}.' if stems else ''}".strip()
    )
