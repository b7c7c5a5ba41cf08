"""A user's file as the models of ability see it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset, Factor, Table, in_use, is_missing
from itemgaps.data.items import ItemParameters
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.data.sampled import has_weight, sampled
from itemgaps.errors import InputError
from itemgaps.files.answering import GapCounts, with_answering
from itemgaps.files.cells import canonical, text_of, to_numbers
from itemgaps.files.formats.columns import ALL
from itemgaps.files.formats.lazy import LazyColumn, LazyTable
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.source import Source
from itemgaps.files.given import (
    check_coding,
    check_not_freed,
    expected_items,
    given_for,
    treatment_note,
    with_given_scales,
)
from itemgaps.files.guess.background import default_background
from itemgaps.files.guess.sampling import guess_sampling
from itemgaps.files.item_file import ItemFile
from itemgaps.files.item_models import asks_for_partial_credit
from itemgaps.files.item_record import Treatment
from itemgaps.files.load import load
from itemgaps.files.loaded import Loaded
from itemgaps.formula.coding import as_factor
from itemgaps.limits import check_size
from itemgaps.options import Calibrating, Measuring, Names, Sampling, entries
from itemgaps.wording import counted, option, some

# Items times the square of the number of scores, to which memory is proportional.
_MOST_CURVES = 1_000_000
_FEWEST_TO_COMPARE = 50  # persons in an average group
_PERSONS_A_GROUP = 5


@dataclass(frozen=True, eq=False)
class Sample:
    """`everyone` has the file's scores and typed columns. Those `kept` are the persons of `data`.

    `given` are the known items, which the sample is scored with or anchored on. The `variables`
    were named, and the `others` are the rest of the usable columns, where those were asked for.
    """

    loaded: Loaded
    measuring: Measuring
    everyone: Dataset
    variables: list[str]
    kept: np.ndarray
    given: ItemFile | None = None
    others: tuple[str, ...] = ()

    @property
    def treatment(self) -> Treatment:
        """How gaps are treated: as the user says, or else as they were for the given items."""
        wrong, propensity = self.measuring.wrong, self.measuring.propensity
        recorded = self.given.record.treatment if self.given and self.given.record else Treatment()
        if wrong is None and not propensity:
            return Treatment(recorded.wrong, recorded.propensity and propensity is None)
        return Treatment(wrong or "none", bool(propensity))

    def treated(self, wrong: str = "none", propensity: bool = False) -> Sample:
        """The same sample with another treatment of its gaps."""
        return replace(self, measuring=replace(self.measuring, wrong=wrong, propensity=propensity))

    @cached_property
    def data(self) -> Dataset:
        """The persons of the analysis with their weights, and the scores as they are modelled."""
        wrong, propensity = self.treatment
        if propensity:
            return with_answering(self._of_persons_kept(self.loaded.as_recorded.with_gaps()))
        if wrong != "none":
            return self.with_gaps.scored_wrong(not_reached=wrong == "all")
        return self._of_persons_kept(self.everyone)

    @property
    def with_gaps(self) -> Dataset:
        """The persons of `data` with every gap that could be scored wrong, and none of them so."""
        return self._of_persons_kept(self.loaded.with_gaps())

    def _of_persons_kept(self, scores: Dataset) -> Dataset:
        arrays = {name: getattr(scores, name) for name in ("person", "item", "score", "responses")}
        kept = replace(self.everyone, **arrays).select_persons(self.kept)
        return sampled(kept, Sampling(self.measuring.weights))

    @cached_property
    def reporting_weights(self) -> tuple[str | None, np.ndarray]:
        """The name and values of the weights given, or else of those that `summarise` takes."""
        source = self.loaded.roles.source
        name = guess_sampling(source, Sampling(self.measuring.weights), self.variables).sure.weights
        if name and not self.measuring.weights:
            level, column = self.loaded.tables.covariate(name, label=False, strict=False)
            if level == "person" and isinstance(values := column.values, np.ndarray):
                return name, np.nan_to_num(values[self.kept])
        return self.measuring.weights, self.data.weights

    @cached_property
    def gap_counts(self) -> GapCounts:
        """The omitted and not-reached responses of the persons of `data`, however treated."""
        return GapCounts.of(self.loaded, self.kept)

    @cached_property
    def groups(self) -> Factor | None:
        """The group of each person of `data`, which in `pv` may be missing."""
        if not self.measuring.group:
            return None
        column = in_use(as_factor(self.data.persons[self.measuring.group]))
        return Factor(column.codes.astype(np.intp).clip(min=-1), column.levels)

    @cached_property
    def known_items(self) -> ItemParameters | None:
        """The given items that are in `data`, in its order and on its scales."""
        return given_for(self.given, self.data) if self.given else None

    @property
    def background(self) -> Table:
        return self.data.background(self.variables)

    def with_columns(self, columns: Mapping[str, Any], remedy: str) -> LazyTable:
        """The file's persons with new columns, which have values for those kept or for everyone.

        A function in place of the values gives a run of those kept.
        """
        source, table = self.loaded.roles.source, LazyTable.of(self.loaded.person_columns())
        if taken := [name for name in columns if name in table.columns]:
            raise InputError(f"The file already has a column {some(taken)}. {remedy}")
        for name in source.user_missing.keys() & table.columns:  # the new file declares none
            table = table.assign(
                {name: partial(_without, table.columns[name], source.user_missing[name])}
            )
        table = _with_decimal_points(table, source.decimal)
        kept, everyone = np.flatnonzero(self.kept), np.arange(len(self.kept))
        added = {}
        for name, values in columns.items():
            rows = kept if callable(values) or len(values) == len(kept) else everyone
            run = values if callable(values) else values.__getitem__
            added[name] = partial(_placed, run, rows, table.n_rows)
        return table.assign(added)

    def count_scores(self) -> np.ndarray:
        """Everyone's number of scores, with the gaps that are scored wrong."""
        counts, wrong = self.everyone.count_scores(), self.treatment.wrong
        if wrong == "none":
            return counts
        gaps = self.loaded.counts("person")
        return counts + gaps["omitted"] + gaps["not_reached"] * (wrong == "all")

    def _groups_without_scores(self) -> Iterator[str]:
        scored = self.count_scores()[self.kept] > 0
        for name, column in self.data.background(self.others).items():
            if isinstance(column, Factor):
                empty = np.setdiff1d(column.codes[column.codes >= 0], column.codes[scored])
                if len(empty) and len(column.levels) <= len(scored) // _FEWEST_TO_COMPARE:
                    levels = some([column.levels[k] for k in empty], 4)
                    yield f"Nobody with {name} {levels} has a score: do not compare that group."

    def notes(self, treatment: str = "") -> Iterator[str]:
        """What a reader of any result should know. `treatment` replaces the line on the gaps."""
        weights = self.measuring.weights
        weighted = f" Persons are weighted by {weights}." if weights else ""
        yield treatment_note(self.treatment, self.given, treatment) + weighted
        if self.given and self.given.unread_scales and not self.everyone.scale:
            yield (
                "All items were taken as one scale. To use the given items' column scale, give "
                f"their file as {option('item_table')} too."
            )
        counts = self.gap_counts if self.treatment.propensity else None
        if counts and counts.not_reached.any() and not counts.show_not_reached:
            yield "The number not reached is no covariate here: too few have both kinds of gap."
        if silent := np.count_nonzero(self.count_scores()[self.kept] == 0):
            yield f"With no score, the ability of {counted(silent, 'person')} is only predicted."
            yield from self._groups_without_scores()
        weighed = has_weight(self.everyone, weights)
        if not weighed.all():
            yield f"Left out: {counted(np.sum(~weighed), 'person')} whose {weights} is empty."
        if (incomplete := weighed & ~self.kept).any():
            columns = self.everyone.background(entries(self.variables, self.measuring.group))
            names = [name for name, column in columns.items() if is_missing(column).any()]
            yield (
                f"Left out: {counted(incomplete.sum(), 'person')} with a missing value of "
                f"{some(names)}. `itemgaps pv` keeps them."
            )


def _without(column: LazyColumn, codes: Collection[str], block: slice) -> pd.Series:
    cells = column(block)
    values = cells.dropna().unique().tolist()
    return cells.mask(cells.isin([value for value in values if canonical(text_of(value)) in codes]))


def _placed(run: Callable[[slice], Any], rows: np.ndarray, n_rows: int, block: slice) -> pd.Series:
    """A block of the column that has values in the `rows` alone."""
    index = pd.RangeIndex(n_rows)[block]
    if len(rows) == n_rows:
        return pd.Series(run(block), index, copy=False)
    own = slice(*np.searchsorted(rows, [index.start, index.stop]))
    return pd.Series(run(own), rows[own]).reindex(index)


def _with_decimal_points(table: LazyTable, decimal: str | None) -> LazyTable:
    """Numbers with decimal commas as numbers, so that a file does not mix two decimal marks."""
    numbers = {}
    for name, column in table.columns.items() if decimal not in (None, ".") else ():
        cells = column(ALL)
        if isinstance(cells.dtype, pd.StringDtype) and cells.str.contains(",").any():
            with suppress(InputError):  # it is text
                numbers[name] = pd.Series(to_numbers(cells, str(name), decimal)).iloc.__getitem__
    return table.assign(numbers)


def read_sample(
    data: Data | Source,
    layout: Layout,
    measuring: Measuring,
    variables: Names,
    *,
    calibrating: Calibrating,
    complete: bool = False,
    choose: bool = False,
    given: ItemFile | None = None,
    anchored: bool = False,
) -> Sample:
    """Read the file. The background is the `variables`, then the categorical ones.

    With `choose`, the other usable columns are read too. With `complete`, persons who lack
    one of its values or their group are left out. The `given` parameters help to tell which
    columns are items; they are all the items, unless the sample is only `anchored` on them.
    """
    wanted, group = entries(variables, measuring.categorical), entries(measuring.group)
    columns = entries(wanted, group, measuring.weights)
    partial_credit = asks_for_partial_credit(calibrating, given)
    loaded = load(
        data,
        layout,
        columns=columns,
        labels=[*listed(measuring.categorical), *group],
        partial_credit=partial_credit,
        declared_credit=True,
        expected=expected_items(given, partial_credit, anchored),
    )
    if loaded.stray and not partial_credit:
        raise InputError(loaded.stray)
    if given:
        check_coding(loaded.data, given)
    chosen: Table = {}
    if choose:
        loaded, chosen = default_background(loaded, columns)
    scores = with_given_scales(loaded.data, given, anchored)
    _check(loaded, scores, measuring)
    if anchored:
        check_not_freed(given, scores)
    names = select_columns(wanted, scores.persons)
    categorical = select_columns(entries(measuring.categorical), scores.persons)
    factors = {name: as_factor(scores.persons[name]) for name in categorical}
    everyone = scores.with_person_columns({**chosen, **factors})
    kept = has_weight(everyone, measuring.weights)
    if complete:
        kept &= everyone.complete_persons([*names, *group])
    if not kept.any():
        raise InputError("No person has all the covariates. Use fewer, or use `itemgaps pv`.")
    sample = Sample(loaded, measuring, everyone, names, kept, given, tuple(chosen))
    return replace(sample, loaded=loaded.as_recorded) if sample.treatment.propensity else sample


def _check(loaded: Loaded, scores: Dataset, measuring: Measuring) -> None:
    if loaded.scale_doubt:
        raise InputError(loaded.scale_doubt)
    if varying := [name for name in loaded.covariates if name not in scores.persons]:
        raise InputError(f"{some(varying)} must have one value for each person, but has several.")
    if measuring.group:
        _check_group(scores, measuring.group)
    top = max(int(scores.score.max()), 1)
    most, what = _MOST_CURVES // (top + 1) ** 2, f"items with scores up to {top}"
    check_size(scores.n_items, most, what, "Use fewer, or merge scores.")


def _check_group(scores: Dataset, group: str) -> None:
    if group not in scores.persons:
        raise InputError(f"{option('group')} takes the name of one column, and {group!r} is none.")
    count = len(as_factor(scores.persons[group]).levels)
    if not count:
        raise InputError(f"The group {group!r} is empty for every person.")
    if count > max(2, scores.n_persons // _PERSONS_A_GROUP):
        raise InputError(
            f"{group!r} has {count:,} values among {counted(scores.n_persons, 'person')}, too many "
            f"for {option('group')} to give each a mean and a variance."
        )
