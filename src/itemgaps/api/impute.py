"""Multiple imputation of a user's item scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.catalog import METHODS
from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.completed import Completer
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.background import default_background
from itemgaps.files.load import Loaded, load
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Shifting, takes
from itemgaps.own_data.methods import (
    check_scores,
    completed_sets,
    method_name,
    share_wrong,
    shift_note,
)
from itemgaps.own_data.scores import imputation_model, strongest
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, option, some


@takes(imputing=Imputing, layout=Layout)
def impute(
    data: Data,
    formula: str | None = None,
    *,
    method: str = "multilevel",
    out: str | Path | None = None,
    progress: Progress | None = None,
    imputing: Imputing,
    layout: Layout,
) -> Imputations:
    """Fill the omitted and not-reached responses, several times over.

    `formula` is the imputation model, and should hold every variable of the later analysis.
    Without one, the default method takes the file's background variables and schools.
    `out` is a folder for the completed files, or a name such as `done.csv` to be numbered.

    >>> itemgaps.impute(itemgaps.example(), omitted=9, not_reached=6).frames
    """
    method = method_name(method)
    if METHODS[method].does != "fills":
        raise InputError(f"{method} fills no gaps. Use it with `itemgaps fit`.")
    background: Table = {}
    if formula is None:
        informed = method == "multilevel"
        loaded = load(data, layout, partial_credit=True, every_column=informed)
        loaded, background = default_background(loaded) if informed else (loaded, {})
        background = strongest(loaded.data, background)
        dataset, model = imputation_model(loaded.with_gaps(), background)
    else:
        loaded, parsed = load_for_formula(data, formula, layout, partial_credit=True)
        dataset, model = for_model(loaded.with_gaps(), parsed), Model(parsed)
    if loaded.stray:
        raise InputError(loaded.stray)
    check_scores(dataset, method)
    source = Completer(loaded).like
    if out:  # refuse a bad path before the work
        Outputs.numbered(out, imputing.imputations, source, loaded.inputs)
    sets = completed_sets(dataset, model, method, imputing, progress)
    result = Imputations(method, formula, tuple(background), tuple(sets), loaded, imputing)
    if out:
        outputs = Outputs.numbered(out, len(result), source, loaded.inputs)
        outputs.write(result, like=source)
        result = replace(result, paths=outputs.paths)
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Imputations(Result):
    """The completed tables, in the input's shape. Iterate over them, or take `frames`."""

    method: str
    formula: str | None
    background: tuple[str, ...]
    datasets: tuple[Dataset, ...]
    _loaded: Loaded
    _shifting: Shifting
    paths: tuple[Path, ...] = ()

    @property
    def reading(self) -> Reading:
        return self._loaded.reading

    @property
    def layout(self) -> Layout:
        """How the completed tables are laid out."""
        return self._completer.layout

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self._loaded)

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        return list(self)

    @property
    def sources(self) -> list[Source]:
        """The frames with the labels and the declared gaps of the file that they came from."""
        like = self._completer.like
        return [replace(like, frame=frame) for frame in self]

    def __len__(self) -> int:
        return len(self.datasets)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self._completer, self.datasets)

    def __getitem__(self, index: int) -> pd.DataFrame:
        return self._completer(self.datasets[index])

    def tidy(self) -> pd.DataFrame:
        """For each item, the number and the mean of its observed and its imputed scores."""
        data = self._loaded.with_gaps()
        filled = ~data.observed & self.datasets[0].observed
        drawn = np.mean([completed.score[filled] for completed in self.datasets], axis=0)
        table: dict[str, Any] = {"item": self._loaded.roles.item_names}
        for name, rows, scores in (
            ("observed", data.observed, data.score[data.observed]),
            ("imputed", filled, drawn),
        ):
            table[name] = n = np.bincount(data.item[rows], minlength=data.n_items)
            totals = np.bincount(data.item[rows], scores, minlength=data.n_items)
            table[f"{name}_mean"] = totals / np.where(n > 0, n, np.nan)
        return pd.DataFrame(table)

    def to_dict(self) -> dict[str, Any]:
        table = self.tidy()
        return {
            "method": self.method,
            "formula": self.formula,
            "background": self.background,
            "imputations": len(self),
            "imputed": table["imputed"].sum(),
            "files": list(map(str, self.paths)),
            "items": table,
            "notes": list(self._notes()),
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        table = self.tidy()
        where = f"Wrote {some(self.paths, 3)}." if self.paths else "They are in .frames."
        yield (
            f"Filled {counted(table['imputed'].sum(), 'gap')} by the method {self.method}, in "
            f"{counted(len(self), 'completed table')}.\n{where}"
        )
        yield str(self.reading)
        yield table
        yield "\n".join(self._notes())

    def _notes(self) -> Iterator[str]:
        if self._shifting.odds_ratio:
            yield shift_note(self._shifting, share_wrong(self._loaded.with_gaps(), self.datasets))
        if self.background:
            yield (
                f"Imputed from persons, items and {some(self.background, 15)}. The effects of "
                f"other variables come out too small: {option('formula')} sets the model."
            )
        elif self._loaded.roles.other_columns and len(self) > 1:
            shrinks = "No covariate informed the imputations, which shrinks group differences."
            if not METHODS[self.method].covariates:
                yield f"{shrinks} {self.method} takes none; multilevel does."
            elif self.formula is None:
                yield f"{shrinks} Put those of your analysis in {option('formula')}."
        yield from self._completer.notes
