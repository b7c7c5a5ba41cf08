"""Multiple imputation of a user's item scores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.catalog import METHODS
from itemgaps.cores import Progress
from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.grouped import ratio, totals
from itemgaps.data.layout import Layout
from itemgaps.data.sampled import has_weight, sampled
from itemgaps.errors import InputError
from itemgaps.files.completed import Completer
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.files.formats.lazy import Versions
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.background import default_background
from itemgaps.files.guess.sampling import weight_columns
from itemgaps.files.load import load
from itemgaps.files.loaded import Loaded
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.parse import Formula
from itemgaps.limits import check_memory
from itemgaps.methods.scales import full_ranges
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Sampling, Shifting, Weighting, entries, takes
from itemgaps.own_data.by_country import imputed_scores
from itemgaps.own_data.methods import (
    check_scores,
    completed_sets,
    default_method,
    method_name,
    share_wrong,
    shift_note,
    suited_method,
)
from itemgaps.own_data.unnamed_scales import reversed_shift_notes, unnamed_scale_notes
from itemgaps.result import Block, Result
from itemgaps.wording import counted, option, some


@taking_datasets
@takes(imputing=Imputing, weighting=Weighting, layout=Layout)
def impute(
    data: Data,
    formula: str | None = None,
    *,
    method: str | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
    imputing: Imputing,
    weighting: Weighting,
    layout: Layout,
) -> Imputations:
    """Fill the omitted and not-reached responses, several times over.

    The default method is `multilevel` for scores of 0 and 1, and `item_response` for ratings, for
    partial credit, and for 0/1 items that are reversed or form unnamed scales. A method that takes
    covariates gets the file's background variables and schools, unless a `formula` names the model.
    That should hold every variable of the later analysis.
    Name the `weights` if that analysis has them: their logarithm joins the background.
    `out` is a folder for the completed files, or a name such as `done.csv` to be numbered.

    >>> itemgaps.impute(itemgaps.example(), omitted=9, not_reached=6).frames
    """
    method = method and method_name(method)
    if method and METHODS[method].does != "fills":
        raise InputError(f"{method} fills no gaps. Use it with `itemgaps fit`.")
    loaded, parsed, background = _read(data, formula, layout, method, weighting.weights)
    dataset = loaded.with_gaps()
    method = method or (default_method if formula or imputing.settings else suited_method)(dataset)
    check_scores(dataset, method)
    source = Completer(loaded).like
    if out:  # refuse a bad path before the work
        Outputs.numbered(out, imputing.imputations, source, loaded.inputs)
    what = f"Holding {counted(imputing.imputations, 'imputation')}"
    check_memory(len(dataset.score) * imputing.imputations, what, "Ask for fewer.")
    if parsed:
        drawn = completed_sets(
            for_model(dataset, parsed), Model(parsed), method, imputing, progress
        )
        scores: Iterable[np.ndarray] = (completed.score for completed in drawn)
    else:
        scores = imputed_scores(dataset, background, method, imputing, progress)
    sets = map(dataset.with_scores, scores)
    result = Imputations(method, formula, tuple(background), tuple(sets), loaded, imputing)
    if out:
        outputs = Outputs.numbered(out, len(result), source, loaded.inputs)
        outputs.write_versions(result._versions, source)
        result = replace(result, paths=outputs.paths)
    return result


def _read(
    data: Data, formula: str | None, layout: Layout, method: str | None, weights: str | None
) -> tuple[Loaded, Formula | None, Table]:
    """The file with the formula, or else with the background if the method can use one."""
    parsed, informed = None, formula is None and (not method or METHODS[method].covariates)
    if weights and not informed:
        fix = f"Put log({weights}) in the formula" if formula else f"{method} takes none"
        raise InputError(f"{option('weights')} adds to the file's background variables. {fix}.")
    if formula is None:
        loaded = load(data, layout, columns=weights, partial_credit=True)
    else:
        loaded, parsed = load_for_formula(data, formula, layout, partial_credit=True)
    loaded.refuse_doubts()
    if not informed:
        return loaded, parsed, {}
    loaded, background = default_background(loaded, entries(weights))
    if weights:
        background = {**background, f"log({weights})": _log_weights(loaded.data, weights)}
    return loaded, None, background


def _log_weights(data: Dataset, name: str) -> np.ndarray:
    """They are missing for a person whose weight is empty or 0."""
    logs, weighed = np.full(data.n_persons, np.nan), has_weight(data, name)
    weights = sampled(data.select_persons(weighed), Sampling(name)).weights
    logs[weighed] = np.log(np.where(weights > 0, weights, np.nan))
    return logs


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
    def _versions(self) -> Versions:
        return self._completer.versions(self.datasets)

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        return list(self)

    @property
    def sources(self) -> list[Source]:
        """The frames with the labels and the declared gaps of the file that they came from."""
        like = self._completer.like
        return [like.with_columns(frame) for frame in self]

    def __len__(self) -> int:
        return len(self.datasets)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> pd.DataFrame:
        return self._versions[range(len(self))[index]].frame()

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
            table[name] = totals(item := data.item[rows], data.n_items)
            means = ratio(totals(item, data.n_items, scores), table[name])
            table[f"{name}_mean"] = means + data.lowest_values
        return pd.DataFrame(table)

    @property
    def ranges(self) -> pd.DataFrame:
        """The lowest and the highest score of each scale's items, in the file's own coding.

        Items that are coded differently within a scale have a row of their own.
        """
        data = self._loaded.with_gaps()
        items = pd.DataFrame(
            {
                "scale": np.array(data.scale.levels)[data.scale.codes] if data.scale else "",
                "lowest": data.lowest_values,
                "highest": data.lowest_values + full_ranges(data),
                "items": data.item_names,
            }
        )
        ranges = items.groupby(["scale", "lowest", "highest"], sort=False).agg(list).reset_index()
        return ranges if data.scale else ranges.drop(columns="scale")

    @property
    def omitted_wrong(self) -> float | None:
        """The share of the omitted answers that were given the lowest score."""
        return share_wrong(self._loaded.with_gaps(), self.datasets)

    def to_dict(self) -> dict[str, Any]:
        table = self.tidy()
        return {
            "method": self.method,
            "formula": self.formula,
            "background": self.background,
            "imputations": len(self),
            "odds_ratio": self._shifting.odds_ratio,
            "omitted_wrong": self.omitted_wrong,
            "ranges": self.ranges,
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
        if self._loaded.data.score.max() > 1:
            yield self.ranges.assign(items=lambda ranges: [some(own, 5) for own in ranges["items"]])
        yield table
        yield "\n".join(self._notes())

    def _notes(self) -> Iterator[str]:
        if self._shifting.odds_ratio:
            ratings = self._loaded.data.lowest is not None
            yield shift_note(self._shifting, self.omitted_wrong, ratings)
            yield from reversed_shift_notes(self._loaded.data)
        if self.background:
            yield f"Imputed from the answers and {some(self.background, 15)}."
        elif not METHODS[self.method].covariates:
            yield from self._without_covariates()
        if METHODS[self.method].adds_up and self._loaded.data.score.max() > 1:
            yield from unnamed_scale_notes(self._loaded.data)
        yield from self._about_weights()
        yield from self._completer.notes

    def _about_weights(self) -> Iterator[str]:
        if self.formula or not METHODS[self.method].covariates:
            return
        weights = weight_columns(self._loaded.roles.source, ())
        if weights and not {*weights} & {*self._loaded.covariates}:
            yield f"If your analysis will be weighted, add {option('weights', weights[0])}."

    def _without_covariates(self) -> Iterator[str]:
        if self.formula:
            yield f"The formula was not used: {self.method} takes no covariates."
        if self._loaded.roles.other_columns and len(self) > 1:
            yield (
                "No covariate informed the imputations, which shrinks group differences. "
                f"{self.method} takes none; {default_method(self._loaded.data)} does."
            )
