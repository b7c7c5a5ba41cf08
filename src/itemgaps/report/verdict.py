"""The three verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

Z = 1.96
"""Half the length of a figure's Monte Carlo bar, in Monte Carlo errors."""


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
