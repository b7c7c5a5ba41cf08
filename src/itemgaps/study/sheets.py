"""Rows of named numbers, whose names may differ from one replication to the next."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np


class Sheet(NamedTuple):
    """`values` has a column for each of `names`."""

    names: Sequence[str]
    values: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.values.T, strict=True))


def row(numbers: Mapping[str, float]) -> Sheet:
    """A sheet of one row."""
    return Sheet(tuple(numbers), np.array([list(numbers.values())], dtype=float))


def stack(sheets: Iterable[Sheet], absent: float = np.nan) -> Sheet:
    """One sheet under the other, with `absent` where one lacks a name."""
    blocks = [
        Sheet(names, np.concatenate([sheet.values for sheet in alike]))
        for names, alike in groupby(sheets, key=lambda sheet: sheet.names)
    ]
    names = list(dict.fromkeys(name for block in blocks for name in block.names))
    column = {name: k for k, name in enumerate(names)}
    values = np.full((sum(len(block.values) for block in blocks), len(names)), absent)
    top = 0
    for block in blocks:
        values[top : top + len(block.values), [column[name] for name in block.names]] = block.values
        top += len(block.values)
    return Sheet(names, values)
