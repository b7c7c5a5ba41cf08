"""Rows of named numbers, whose names may differ from one replication to the next."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np


class NamedRows(NamedTuple):
    """`values` has a column for each of `names`."""

    names: Sequence[str]
    values: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.values.T, strict=True))


def row(numbers: Mapping[str, float]) -> NamedRows:
    """One row."""
    return NamedRows(tuple(numbers), np.array([list(numbers.values())], dtype=float))


def stack(parts: Iterable[NamedRows], absent: float = np.nan) -> NamedRows:
    """One part under the other, with `absent` where one lacks a name."""
    blocks = [
        NamedRows(names, np.concatenate([part.values for part in alike]))
        for names, alike in groupby(parts, key=lambda part: part.names)
    ]
    names = list(dict.fromkeys(name for block in blocks for name in block.names))
    column = {name: k for k, name in enumerate(names)}
    values = np.full((sum(len(block.values) for block in blocks), len(names)), absent)
    top = 0
    for block in blocks:
        values[top : top + len(block.values), [column[name] for name in block.names]] = block.values
        top += len(block.values)
    return NamedRows(names, values)
