"""The columns of a table of persons that describe how they were sampled."""

import numpy as np

from itemgaps.data.dataset import Column, Dataset
from itemgaps.data.layout import select_columns
from itemgaps.data.sampled import has_weight, sampled
from itemgaps.errors import InputError
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import read_covariate, read_numbers
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.names import WEIGHT, named
from itemgaps.files.guess.roles import restart_scope
from itemgaps.options import Sampling
from itemgaps.wording import counted, option


def read_design(table: Source, sampling: Sampling) -> tuple[Dataset, np.ndarray, list[str]]:
    """The persons with their design, which of the table's rows those are, and what to say of it."""
    labels = select_columns(sampling.labels, table.names)
    numbers = select_columns(sampling.numbers, table.names)
    codes = GapCodes({}, {name: {} for name in (*labels, *numbers)})  # school 9 is no gap
    columns: dict[str, Column] = {name: read_numbers(table, name, codes) for name in numbers}
    columns |= {name: read_covariate(table, name, codes, label=True).values for name in labels}
    if sampling.cluster:
        _check_restarts(table, labels)
    everyone = Dataset.of_persons(len(table.frame), columns)
    kept, persons = has_weight(everyone, sampling.weights), sampled(everyone, sampling)
    notes = [f"Standard errors: {_source_of_errors(persons, sampling, labels)}."]
    if sampling.weights:
        notes.append(f"Weights: {sampling.weights}.")
    elif unused := named(WEIGHT, table.names):
        notes.append(f"Weights: none. To weight, use {option('weights', unused[0])}.")
    if not kept.all():
        notes.append(f"Left out {counted(np.sum(~kept), 'row')}: {sampling.weights} is empty.")
    return Dataset.of_persons(persons.n_persons, {}, persons.sampling), kept, notes


def _check_restarts(table: Source, clusters: list[str]) -> None:
    """Refuse ids that would merge the schools of several countries."""
    if scope := restart_scope(table, clusters):
        raise restart_error(clusters[-1], scope, option("cluster", ",".join([*scope, *clusters])))


def restart_error(ids: str, scope: list[str], fix: str) -> InputError:
    return InputError(
        f"Ids in {ids!r} occur with more than one {' and '.join(scope)}. If they restart in each, "
        f"use {fix}. If {scope[0]!r} describes the persons, give that column another name."
    )


def _source_of_errors(persons: Dataset, sampling: Sampling, labels: list[str]) -> str:
    design = persons.sampling
    if design.clusters is not None:
        return f"clustered in {counted(design.clusters.max() + 1, 'level')} of {'/'.join(labels)}"
    if design.replicates is None:
        return "for independent persons"
    kind = "replicate weights" if sampling.fay is None else f"BRR with Fay's factor {sampling.fay}"
    count = counted(design.replicates.shape[1], "replicate")
    return f"by {'the jackknife' if sampling.jk_zone else kind}, {count}"
