"""The columns of a table of persons that describe how they were sampled."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.data.layout import listed, select_columns
from itemgaps.data.sampled import has_weight, sampled
from itemgaps.data.sampling import SamplingDesign
from itemgaps.errors import InputError
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import read_covariate, read_numbers
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.groups import restart_scope
from itemgaps.files.guess.sampling import guess_sampling
from itemgaps.options import Sampling, entries
from itemgaps.wording import counted, option, some

_PARTS = ("weights", "cluster", "jk_zone", "replicates")


@dataclass(frozen=True, eq=False)
class Design:
    """The `sampling` options in full, the table's rows that they keep, and those rows' design."""

    sampling: Sampling
    kept: np.ndarray
    design: SamplingDesign
    notes: list[str]


def read_designs(table: Source, said: Sampling, analysed: Collection[str] = ()) -> list[Design]:
    """The design that is `said` or that the file shows, and where that is in doubt, a fuller one.

    `analysed` are the outcomes, the groups and the predictors.
    """
    if said.cluster:
        _check_restarts(table, select_columns(said.cluster, table.names))
    sure, fuller, doubts = guess_sampling(table, said, analysed)
    design = _guessed_design(table, sure, said)
    if not fuller:
        return [design]
    parts = _added(fuller, sure)
    take = " ".join(option(name, ",".join(listed(getattr(fuller, name)))) for name in parts)
    choice = f"To keep only the second, use {take}; only the first, {_turning_off(parts)}."
    if fuller.jk_zone or fuller.replicates:
        choice = ""
    design.notes.append(f"Two results follow, as {' and '.join(doubts)}. {choice}".strip())
    return [design, _guessed_design(table, fuller, said)]


def _added(sampling: Sampling, said: Sampling) -> list[str]:
    return [name for name in _PARTS if getattr(sampling, name) != getattr(said, name)]


def _turning_off(parts: list[str]) -> str:
    return " ".join(option(name, "") for name in parts)


def _guessed_design(table: Source, sampling: Sampling, said: Sampling) -> Design:
    guessed = _added(sampling, said)
    try:
        design = _design(table, sampling, own_clusters="cluster" in guessed)
    except InputError as error:
        if not guessed:
            raise
        raise InputError(
            f"{error} The design was taken from the file's columns; to do without, use "
            f"{_turning_off(guessed)}."
        ) from None
    if guessed:
        columns = some([n for part in guessed for n in listed(getattr(sampling, part))], 5)
        design.notes.append(
            f"Taken from the file: {columns}. To do without: {_turning_off(guessed)}."
        )
    return design


def _design(table: Source, sampling: Sampling, own_clusters: bool) -> Design:
    """With `own_clusters`, a person who lacks a cluster is one."""
    labels = select_columns(sampling.labels, table.names)
    numbers = select_columns(sampling.numbers, table.names)
    codes = GapCodes({}, {name: {} for name in (*labels, *numbers)})  # school 9 is no gap
    unread = {name: partial(read_numbers, table, name, codes) for name in numbers}
    single = select_columns(entries(sampling.weights, sampling.jk_rep), table.names)
    columns: dict[str, Column] = {name: unread[name]() for name in single}
    columns |= {name: read_covariate(table, name, codes, label=True).values for name in labels}
    apart = listed(sampling.cluster) if own_clusters else []
    lacking = ~Dataset.of_persons(table.n_rows, columns).complete_persons(apart)
    columns |= {name: _each_apart(columns[name]) for name in apart}
    everyone = Dataset.of_persons(table.n_rows, columns)
    kept = has_weight(everyone, sampling.weights)
    design = sampled(everyone, sampling, unread).sampling
    notes = list(_notes(design, sampling, table))
    if not kept.all():
        notes.append(f"Left out {counted(np.sum(~kept), 'row')}: {sampling.weights} is empty.")
    if count := np.sum(lacking & kept):
        notes.append(f"{counted(count, 'person')} without {apart[-1]}: each counts as a cluster.")
    return Design(sampling, kept, design, notes)


def _each_apart(column: Column) -> np.ndarray:
    """Labels as numbers, with one of its own for each gap."""
    assert isinstance(column, Factor)
    return np.where(column.codes < 0, -1.0 - np.arange(len(column)), column.codes)


def _check_restarts(table: Source, clusters: list[str]) -> None:
    """Refuse ids that would merge the schools of several countries."""
    if scope := restart_scope(table, clusters):
        raise restart_error(clusters[-1], scope, option("cluster", ",".join([*scope, *clusters])))


def restart_error(ids: str, scope: list[str], fix: str) -> InputError:
    return InputError(
        f"Ids in {ids!r} occur with more than one {' and '.join(scope)}. If they restart in each, "
        f"use {fix}. If {scope[0]!r} describes the persons, give that column another name."
    )


def _notes(design: SamplingDesign, sampling: Sampling, table: Source) -> Iterator[str]:
    within = f", in {_levels(design.strata, sampling.strata, table)}" if sampling.strata else ""
    yield f"Standard errors: {_source_of_errors(design, sampling, table)}{within}."
    yield f"Weights: {sampling.weights or 'none'}."
    if design.strata is not None:
        units = np.arange(len(design.strata)) if design.clusters is None else design.clusters
        sizes = np.bincount(design.strata[np.unique(units, return_index=True)[1]])
        if lone := np.sum(sizes == 1):
            yield f"Strata with a single unit ({lone:,}) are compared with the whole sample."


def _levels(labels: np.ndarray | None, columns: object, table: Source) -> str:
    names = select_columns(listed(columns), table.names)
    return f"{counted(np.asarray(labels).max() + 1, 'level')} of {'/'.join(names)}"


def _source_of_errors(design: SamplingDesign, sampling: Sampling, table: Source) -> str:
    if sampling.cluster:
        return f"clustered in {_levels(design.clusters, sampling.cluster, table)}"
    if design.replicates is None:
        return "for independent persons"
    kind = f"BRR with Fay's factor {sampling.fay}"
    if sampling.fay is None:
        kind = f"replicate weights with the factor {design.factor:.4g}"
    if sampling.jk_zone:
        kind = f"the jackknife on {'both halves' if sampling.jk_both else 'one half'} of each zone"
    return f"by {kind}, {counted(design.replicates.shape[1], 'replicate')}"
