"""Subsets of the persons."""

from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset, Table, is_missing


def is_complete(columns: Table, n_persons: int) -> np.ndarray:
    """True for each person who has a value in every column."""
    complete = np.ones(n_persons, dtype=bool)
    for column in columns.values():
        complete &= ~is_missing(column)
    return complete


def select_persons(data: Dataset, keep: np.ndarray) -> Dataset:
    """A copy with only the persons under `keep`, in the responses and in the person table."""
    if keep.all():
        return data
    kept = data.select(keep[data.person])
    rows = np.cumsum(keep, dtype=np.int32) - 1
    persons = {name: column[keep] for name, column in data.persons.items()}
    return replace(kept, person=rows[kept.person], persons=persons)
