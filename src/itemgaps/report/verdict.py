"""Verdicts that Monte Carlo error can support, and the claims that carry them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

Z = 1.96
"""Half the width of a Monte Carlo interval, in Monte Carlo errors."""

FEWEST_REPLICATIONS = 90
"""A hundred, less a few failures. With fewer, Monte Carlo errors are too rough for a verdict."""


class Verdict(Enum):
    """The value is the mark that shows a verdict without its colour."""

    HOLDS = "✓"
    FAILS = "✗"
    UNDECIDED = "?"

    @property
    def word(self) -> str:
        return {"HOLDS": "Holds", "FAILS": "Does not hold", "UNDECIDED": "Undecided"}[self.name]

    def __invert__(self) -> "Verdict":
        return {Verdict.HOLDS: Verdict.FAILS, Verdict.FAILS: Verdict.HOLDS}.get(self, self)


@dataclass(frozen=True)
class Badge:
    """A verdict in a table's cell, in words of the table's own."""

    verdict: Verdict
    word: str


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on all of several statements at once."""
    seen = set(verdicts)
    if Verdict.FAILS in seen:
        return Verdict.FAILS
    return Verdict.HOLDS if seen == {Verdict.HOLDS} else Verdict.UNDECIDED


def below(value: ArrayLike, mcse: ArrayLike, limit: ArrayLike) -> Verdict:
    """Whether every value is under its limit, judged by the values' Monte Carlo intervals."""
    excess = np.asarray(value, dtype=float) - np.asarray(limit, dtype=float)
    half_width = Z * np.asarray(mcse, dtype=float)
    if np.any(excess - half_width > 0):
        return Verdict.FAILS
    return Verdict.HOLDS if excess.size and np.all(excess + half_width <= 0) else Verdict.UNDECIDED


@dataclass(frozen=True)
class Claim:
    """A statement, the rule that tests it, and the outcome. `figure` names the chart behind it."""

    statement: str
    rule: str
    verdict: Verdict
    evidence: str
    figure: str = ""
