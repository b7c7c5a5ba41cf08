"""What `summarise` pools over: plausible values in one table, or one table an imputation."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Column, Dataset, Table, is_missing
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import read_column, read_covariate, read_numbers
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.write import suffix_of
from itemgaps.files.guess.draws import (
    is_any_outcome,
    is_named_as_draws,
    may_be_draws,
    numbered_sets,
    stem_of,
)
from itemgaps.files.guess.names import IMPUTATION, ITEM, named
from itemgaps.files.load import load
from itemgaps.files.sampling import read_design
from itemgaps.formula.coding import as_factor
from itemgaps.formula.parse import Formula
from itemgaps.options import Names, Sampling
from itemgaps.wording import counted, option, some

_FROM_ITEMS = ("score", "total")


@dataclass(frozen=True)
class Request:
    """What is to be summarised."""

    values: Names
    by: Names
    formula: Formula | None
    sampling: Sampling

    @property
    def response(self) -> str | None:
        """What the formula calls the outcome."""
        return self.formula and self.formula.response_columns[0]

    def predictors(self, available: Sequence[str] = ()) -> list[str]:
        """The formula's other columns."""
        if self.formula is None:
            return []
        return [*self.formula.response_columns[1:], *self.formula.columns(available)]


@dataclass(frozen=True, eq=False)
class Draw:
    """The sampled persons of one draw.

    `grouped` has the `outcome` and the groups, whose shares of missing values before any draws
    are `missing_rates`. `modelled` has the columns of the formula.
    """

    outcome: str
    grouped: Dataset
    modelled: Dataset
    missing_rates: dict[str, float]
    notes: list[str]


def tables_of(data: Any) -> list[Data | Source]:
    """The tables in a frame, a file, a folder, a list of those, or a result of pv or impute."""
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        files = [path for path in Path(data).glob("*_[0-9]*") if suffix_of(path)]
        if len({re.sub(r"_\d+\.", ".", path.name) for path in files}) != 1:
            raise InputError(f"{data} does not hold one numbered set of files. Name the files.")
        return [*sorted(files, key=lambda path: (len(path.name), path.name))]
    if isinstance(data, pd.DataFrame | Source | str | os.PathLike):
        return [data]
    if not isinstance(data, Iterable):
        return [getattr(data, "frame", data)]
    return [table for entry in getattr(data, "sources", data) for table in tables_of(entry)]


def read_draws(tables: Sequence[Data | Source], request: Request, layout: Layout) -> Iterator[Draw]:
    """The draws, reading one table at a time."""
    if not tables:
        raise InputError("There is no table to summarise.")
    sizes = set()
    for entry in tables:
        parts = _unstacked(read_table(entry, layout))
        several = len(tables) * len(parts) > 1
        for part in parts:
            table, outcomes = _persons(part, request, layout, several)
            sizes.add(len(table.frame))
            if several and (len(outcomes) > 1 or len(sizes) > 1):
                raise InputError(
                    "Several tables are pooled as imputations of one: each needs the same persons, "
                    f"and {option('values')} must name one column."
                )
            yield from _Reader(table, outcomes, request, layout).draws()


def _unstacked(table: Source) -> list[Source]:
    """The imputations that mice, Stata or SPSS stack in one table. Number 0 is the original."""
    names = named(IMPUTATION, table.names)
    if not names:
        return [table]
    number = read_numbers(table, names[0], GapCodes({}, {names[0]: {}}))
    if not (number > 0).any():
        raise InputError(f"{names[0]!r} numbers no imputation in {table.title}.")
    frame = table.frame.drop(columns=names[0])
    notes = (*table.notes, f"The imputations that {names[0]} numbers are pooled.")
    return [
        replace(table, frame=frame[number == m], notes=notes) for m in np.unique(number[number > 0])
    ]


def _persons(
    table: Source, request: Request, layout: Layout, imputed: bool
) -> tuple[Source, list[str]]:
    """A table with a row a person, and its columns with the outcome's draws."""
    wanted = listed(request.values) or listed(request.response) or ["score"] * imputed
    if len(wanted) == 1 and wanted[0] in _FROM_ITEMS and _holds_items(table, wanted[0], layout):
        table = _with_scores(table, wanted[0], request, layout)
    outcomes = _outcomes(table, request.values, wanted)
    if request.response:
        _check_response(request.response, table, outcomes)
    return table, outcomes


def _holds_items(table: Source, outcome: str, layout: Layout) -> bool:
    long = layout.item or named(ITEM, table.names)
    return bool(long or layout.items) or outcome not in table.names


def _with_scores(table: Source, outcome: str, request: Request, layout: Layout) -> Source:
    """The persons, with the mean (`score`) or the sum (`total`) of their item scores."""
    design = [*request.sampling.labels, *request.sampling.numbers]
    used = [*listed(request.by), *design, *request.predictors()]
    loaded = load(table, layout, columns=used, partial_credit=True)
    data, items = loaded.data, loaded.roles.item_names
    if varying := [name for name in loaded.covariates if name not in data.persons]:
        ids = ",".join([*loaded.roles.person_columns, varying[0]])
        fix = f" To score each {varying[0]} apart, use {option('person', ids)}."
        raise InputError(f"{varying[0]!r} varies within a person.{fix}")
    answers, total = data.count_scores(), data.sum_scores()
    score = np.where(answers > 0, total / (answers.clip(1) if outcome == "score" else 1), np.nan)
    what = f"{'mean' if outcome == 'score' else 'sum'} of a person's scores"
    note = f"{outcome} is the {what} on {len(items)} items ({some(items, 5)}); gaps are skipped."
    frame = loaded.person_frame().assign(**{outcome: score})
    return replace(loaded.roles.source, frame=frame, notes=(*table.notes, note))


def _outcomes(table: Source, values: Names, wanted: list[str]) -> list[str]:
    """The columns asked for, a family named by its stem, or the one family of PV1, PV2, ...."""
    families = numbered_sets(table.names)
    if len(wanted) == 1 and wanted[0] not in table.names and wanted[0] in families:
        return families[wanted[0]]
    if wanted and (values or wanted[0] in table.names):
        chosen = select_columns(values or wanted, table.names)
        if len(set(map(stem_of, chosen))) > 1:
            raise InputError(
                f"{option('values')} takes the plausible values of one variable, which differ only "
                f"by a number. These do not: {some(chosen)}."
            )
        return chosen
    plausible = list(filter(is_named_as_draws, families))
    if len(plausible) == 1:
        return families[plausible[0]]
    stems = plausible or [stem for stem in families if may_be_draws(table, families[stem], 2)]
    raise InputError(
        f"Name the outcome with {option('values')}: its plausible values, one column, or `score` "
        "for the mean item score." + (f" Numbered columns start with {some(stems)}." * bool(stems))
    )


def _check_response(response: str, table: Source, outcomes: list[str]) -> None:
    """The left side must name the outcome: by its stem, or by a word such as PV that none has."""
    stem = stem_of(outcomes[0])
    if not (response == stem or [response] == outcomes or is_any_outcome(response, table)):
        name = stem if len(outcomes) > 1 else outcomes[0]
        raise InputError(
            f"The formula explains {response}, but the outcome is {some(outcomes)}. "
            f"To explain that, write `{name} ~ ...`."
        )


class _Reader:
    """Reads the draws in one table, and each column that they share only once."""

    def __init__(
        self, table: Source, outcomes: list[str], request: Request, layout: Layout
    ) -> None:
        self.table, self.outcomes, self.request = table, outcomes, request
        self.codes = GapCodes.declared(layout, table.names)
        self.persons, self.kept, design_notes = read_design(table, request.sampling)
        left_out = [f"Left out {counted(n, 'row')}: {why}." for why, n in table.left_out.items()]
        self.notes = [*table.notes, *left_out, *design_notes]
        self.families = {
            stem: names
            for stem, names in numbered_sets(table.names).items()
            if len(names) > 1 and stem not in table.names
        }
        self.by = select_columns(request.by, [*table.names, *self.families])
        self.column = cache(self._column)

    def draws(self) -> Iterator[Draw]:
        predictors, formula = self.request.predictors(self.table.names), self.request.formula
        labels = formula.label_columns(self.table.names) if formula else ()
        rates = {name: self._missing_rate(name) for name in self.by}
        for name in [*self.by, *predictors, *self.outcomes[: len(self.outcomes) == 1]]:
            self._note_a_single_draw(name)
        for number, outcome in enumerate(self._paired([*self.by, *predictors])):
            values = self._outcome(outcome)
            groups = {
                name: self.column(self._drawn(name, outcome, number), True) for name in self.by
            }
            variables = {
                name: self.column(self._drawn(name, outcome, number), name in labels)
                for name in predictors
            }
            grouped = self._dataset({**groups, outcome: values})
            modelled = self._dataset({**variables, str(self.request.response): values})
            yield Draw(outcome, grouped, modelled, rates, list(dict.fromkeys(self.notes)))

    def _paired(self, names: list[str]) -> list[str]:
        """The outcome of each draw, where some of the other variables have draws too."""
        drawn = [self.families[name] for name in names if name in self.families]
        counts = {len(family) for family in (self.outcomes, *drawn)} - {1}
        if len(counts) > 1:
            sets = "; ".join(some(family, 3) for family in (self.outcomes, *drawn))
            raise InputError(f"These sets of draws differ in size, so cannot be paired: {sets}.")
        self.notes += [f"{some(family, 3)} are paired draw by draw." for family in drawn]
        return self.outcomes * (max(counts, default=1) // len(self.outcomes))

    def _drawn(self, name: str, outcome: str, number: int) -> str:
        """The column that holds a variable in one draw."""
        if name in self.families:
            return self.families[name][number]
        copy = f"{name}_{outcome}"
        return copy if copy in self.table.names else name

    def _dataset(self, columns: Table) -> Dataset:
        return self.persons.with_person_columns({n: c[self.kept] for n, c in columns.items()})

    def _outcome(self, name: str) -> np.ndarray:
        codes = GapCodes({}, {name: {}}) if name in _FROM_ITEMS else self.codes
        return read_numbers(self.table, name, codes)

    def _column(self, name: str, label: bool) -> Column:
        return read_covariate(self.table, name, self.codes, label=label).values

    def _missing_rate(self, name: str) -> float:
        """The share of a grouping variable's values that were missing before any draws."""
        drawn = self._drawn(name, self.outcomes[0], 0)
        after = as_factor(self.column(drawn, True))
        if drawn == name or name in self.families:
            return float(is_missing(after).mean())
        self.notes.append(f"Persons without {name} are grouped by its draws ({drawn}, ...).")
        before = as_factor(read_column(self.table, name, self.codes, label=True).values)
        # A gap's code, which `pv` was told of, is a level that was never drawn.
        real = [code for code, level in enumerate(before.levels) if level in after.levels]
        return float(1 - np.isin(before.codes, real).mean())

    def _note_a_single_draw(self, name: str) -> None:
        stem = stem_of(name)
        family = self.families.get(stem, [])
        if name in family and may_be_draws(self.table, family):
            self.notes.append(
                f"{name} alone, if it is one of {len(family)} plausible values, gives wrong "
                f"slopes and SEs. To pool them all, write {stem} in its place."
            )
