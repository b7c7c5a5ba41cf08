"""A user's file as the models of ability see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset, Table, is_missing
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.data.sampled import has_weight, sampled
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, text_of
from itemgaps.files.formats.read import Data
from itemgaps.files.guess.background import default_background
from itemgaps.files.guess.categories import is_cluster
from itemgaps.files.guess.roles import Expected
from itemgaps.files.item_file import ItemFile
from itemgaps.files.load import Loaded, load
from itemgaps.formula.coding import as_factor
from itemgaps.limits import check_size
from itemgaps.options import Measuring, Names, Sampling, entries
from itemgaps.wording import counted, some

# Items times the square of the number of scores, to which memory is proportional.
_MOST_CURVES = 1_000_000
_SCORED_WRONG = {
    "none": "Gaps in the scores are skipped.",
    "omitted": "Omitted responses are scored wrong; not-reached ones are skipped.",
    "all": "Omitted and not-reached responses are scored wrong.",
}


@dataclass(frozen=True, eq=False)
class Sample:
    """`everyone` has the scores as they are analysed. Those `kept` are the persons of `data`."""

    loaded: Loaded
    measuring: Measuring
    everyone: Dataset
    variables: list[str]
    kept: np.ndarray

    @cached_property
    def data(self) -> Dataset:
        """The persons of the analysis, with their weights."""
        kept = self.everyone.select_persons(self.kept)
        return sampled(kept, Sampling(self.measuring.weights))

    @property
    def background(self) -> Table:
        return self.data.background(self.variables)

    def with_columns(self, columns: Mapping[str, Any], remedy: str) -> pd.DataFrame:
        """The file's persons with new columns, which have values for those kept or for everyone."""
        frame = self.loaded.person_frame()
        for name, codes in self.loaded.roles.source.user_missing.items():
            if name in frame:  # the new file does not declare them
                values = frame[name].dropna().unique().tolist()
                gaps = [value for value in values if canonical(text_of(value)) in codes]
                frame[name] = frame[name].mask(frame[name].isin(gaps))
        if taken := [name for name in columns if name in frame]:
            raise InputError(f"The file already has a column {some(taken)}. {remedy}")
        kept = np.flatnonzero(self.kept)
        added = {
            name: values if len(values) == len(frame) else pd.Series(values, kept)
            for name, values in columns.items()
        }
        return pd.concat([frame, pd.DataFrame(added, frame.index)], axis="columns")

    def notes(self) -> Iterator[str]:
        """What a reader of any result should know about the sample."""
        weights = self.measuring.weights
        weighted = f" Persons are weighted by {weights}." if weights else ""
        yield _SCORED_WRONG[self.measuring.wrong] + weighted
        if silent := np.count_nonzero(self.data.count_scores() == 0):
            yield f"With no score, the ability of {counted(silent, 'person')} is only predicted."
        weighed = has_weight(self.everyone, weights)
        if not weighed.all():
            yield f"Left out: {counted(np.sum(~weighed), 'person')} whose {weights} is empty."
        if (incomplete := weighed & ~self.kept).any():
            columns = self.everyone.background(self.variables)
            names = [name for name, column in columns.items() if is_missing(column).any()]
            yield (
                f"Left out: {counted(incomplete.sum(), 'person')} with a missing value of "
                f"{some(names)}. `itemgaps pv` keeps them."
            )


def read_sample(
    data: Data,
    layout: Layout,
    measuring: Measuring,
    variables: Names,
    *,
    partial_credit: bool,
    complete: bool = False,
    choose: bool = False,
    given: ItemFile | None = None,
) -> Sample:
    """Read the file. The background is the `variables`, then the categorical ones.

    With `choose`, it is taken from the file's columns instead. With `complete`, persons who lack
    one of its values are left out. The `given` parameters help to tell which columns are items.
    """
    wanted = entries(variables, measuring.categorical)
    columns = entries(wanted, measuring.weights)
    labels = listed(measuring.categorical)
    loaded = load(
        data,
        layout,
        columns=columns,
        labels=labels,
        partial_credit=partial_credit,
        every_column=choose,
        expected=Expected(set(given.parameters.names.tolist()) if given else (), partial_credit),
    )
    chosen: Table = {}
    if choose:
        loaded, chosen = default_background(loaded, columns)
        chosen = {name: column for name, column in chosen.items() if not is_cluster(column)}
    scores = _scored(loaded, measuring.wrong)
    if varying := [name for name in loaded.covariates if name not in scores.persons]:
        raise InputError(f"{some(varying)} must have one value for each person, but has several.")
    names = list(chosen) or select_columns(wanted, scores.persons)
    categorical = select_columns(entries(measuring.categorical), scores.persons)
    factors = {name: as_factor(scores.persons[name]) for name in categorical}
    everyone = scores.with_person_columns({**chosen, **factors})
    kept = has_weight(everyone, measuring.weights)
    if complete:
        kept &= everyone.complete_persons(names)
    if not kept.any():
        raise InputError("No person has all the covariates. Use fewer, or use `itemgaps pv`.")
    return Sample(loaded, measuring, everyone, names, kept)


def _scored(loaded: Loaded, wrong: str) -> Dataset:
    if wrong == "none":
        data = loaded.data
    else:
        data = loaded.with_gaps().scored_wrong(not_reached=wrong == "all")
    top = max(int(data.score.max()), 1)
    most = _MOST_CURVES // (top + 1) ** 2
    check_size(data.n_items, most, f"items with scores up to {top}", "Use fewer, or merge scores.")
    return data
