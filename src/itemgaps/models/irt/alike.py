"""Persons with the same answers and the same prior, of whom one stands for all.

A short test has few patterns of answers, however many persons take it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.models.irt.parts import Part, divided
from itemgaps.models.irt.patterns import Patterns


@dataclass(frozen=True, eq=False)
class Alike:
    """The `members` of each group who stand for the others, with the sums of their `weights` and of
    the weights' `squares`. `stand_in` has the one for each person, unless all stand alone."""

    members: list[np.ndarray]
    weights: np.ndarray
    squares: np.ndarray
    stand_in: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        members: list[np.ndarray],
        weights: np.ndarray,
        priors: np.ndarray,
        patterns: Sequence[Patterns],
    ) -> Alike:
        """Persons have the same prior if they have the same number in `priors`."""
        if (keys := _keys(priors, patterns)) is None:
            return cls(members, weights, weights**2)
        distinct, kind = np.unique(keys, return_inverse=True)
        chosen = np.zeros(len(distinct), dtype=np.intp)
        np.maximum.at(chosen, kind, np.arange(len(kind)))
        stand_in = chosen[kind]
        sums, squares = (np.bincount(stand_in, own, len(kind)) for own in (weights, weights**2))
        return cls([own[stand_in[own] == own] for own in members], sums, squares, stand_in)

    @cached_property
    def parts(self) -> list[Part]:
        return divided(self.members)

    def for_everyone(self, values: np.ndarray) -> np.ndarray:
        """From values (..., person) that only those who stand for others have."""
        return values if self.stand_in is None else values.take(self.stand_in, axis=-1)


def _keys(priors: np.ndarray, patterns: Sequence[Patterns]) -> np.ndarray | None:
    """A number whose digits are a person's prior and patterns. If it would not fit an integer, the
    test is too long for many to be alike."""
    lengths = [int(np.diff(own.starts).max()) for own in patterns]
    bits = sum(n * np.log2(len(own.parts) + 1) for n, own in zip(lengths, patterns, strict=True))
    if bits + np.log2(priors.max() + 1) > 62 or priors.max() + 1 >= len(priors):
        return None
    keys = priors.astype(np.int64)
    for length, own in zip(lengths, patterns, strict=True):
        for k in range(length):
            places = own.starts[:-1] + k
            digits = (own.given.take(places, mode="clip") + 1) * (places < own.starts[1:])
            keys = keys * (len(own.parts) + 1) + digits
    return keys
