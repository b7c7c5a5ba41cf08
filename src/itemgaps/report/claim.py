"""Claims. A verdict and the sentence that gives its numbers come from the same `Grounds`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from itemgaps.report.text import Link, fixed, listed, span
from itemgaps.report.verdict import Verdict, every

_MOST_NAMED = 3
_DIGITS = range(3, 7)
_SIDES = {Verdict.HOLDS: "inside", Verdict.FAILS: "beyond"}


@dataclass(frozen=True)
class Check:
    """One value against its margin, which runs from `low` to `high`.

    The 95% Monte Carlo interval reaches `reach` to either side. The `verdict` is on whether the
    value is inside the margin. `doubt` says why it is undecided, unless the interval is the reason.
    """

    measure: str
    parameter: str
    method: str
    condition: str
    value: float
    reach: float
    low: float
    high: float
    verdict: Verdict
    doubt: str = ""

    @property
    def quantity(self) -> str:
        name = f"“{self.parameter}”" if "," in self.parameter else self.parameter
        return f"the {self.measure} for {name}"

    @property
    def estimated(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excess(self) -> float:
        """How far the value lies beyond its margin, in margins. It is negative inside."""
        if math.isnan(self.value + self._limit):
            return -math.inf
        return max(self.low - self.value, self.value - self.high) / (abs(self._limit) or 1)

    @property
    def _limit(self) -> float:
        """The nearer end of the margin."""
        return self.low if self.value - self.low < self.high - self.value else self.high

    @property
    def digits(self) -> int:
        """Enough decimals to tell the ends of the interval from the margin."""
        ends = self.value - self.reach, self.value + self.reach
        apart = (d for d in _DIGITS if fixed(self._limit, d) not in [fixed(e, d) for e in ends])
        return next(apart, _DIGITS[0])

    @property
    def interval(self) -> str:
        """Empty for a value without a Monte Carlo error."""
        ends = [self.value - self.reach, self.value + self.reach]
        return span(ends, self.digits) if self.reach > 0 else ""

    @property
    def margin(self) -> str:
        """Such as "±0.068", or the one limit of a margin that is open to a side."""
        if math.isnan(self._limit):
            return ""
        if math.isinf(self.low) or math.isinf(self.high):
            return fixed(self.high if math.isinf(self.low) else self.low, self.digits)
        return f"±{fixed(self.high, self.digits)}"

    def __str__(self) -> str:
        subject = f"{self.quantity} ({'; '.join(filter(None, [self.method, self.condition]))})"
        if not self.estimated:
            return f"{subject} has no estimate"
        value = fixed(self.value, self.digits)
        interval = f" (95% interval {self.interval})" * (self.interval not in ("", value))
        side = _SIDES.get(self.verdict, "against")
        margin = self.margin and f", {side} a margin of {self.margin}"
        doubt = self.doubt and f", but {self.doubt}"
        return f"{subject} is {value}{interval}{margin}{doubt}"


@dataclass(frozen=True)
class Grounds:
    """A verdict with all its `checks`, and the `decisive` ones on which it turns.

    `~grounds` are those of the opposite statement, and `all_of` joins statements.
    """

    verdict: Verdict
    checks: tuple[Check, ...] = ()
    decisive: tuple[Check, ...] = ()
    lead: str = ""

    def __invert__(self) -> "Grounds":
        return replace(self, verdict=~self.verdict)

    def __str__(self) -> str:
        if len(self.checks) == 1:
            return _named("It rests on one value", self.checks)
        return " ".join(self._sentences()) if self.checks else "There is no estimate to judge."

    def _sentences(self) -> Iterator[str]:
        yield self._tally()
        beyond = [check for check in self.checks if check.verdict is Verdict.FAILS]
        others = self.decisive
        if 0 < len(beyond) <= _MOST_NAMED:
            yield _named("Beyond it", beyond)
            others = tuple(check for check in others if check not in beyond)
        if others:
            yield _named(self.lead, others)

    def _tally(self) -> str:
        total, counts = len(self.checks), Counter(check.verdict for check in self.checks)
        words = {verdict: f"{side} the margin" for verdict, side in _SIDES.items()}
        parts = [(counts[v], words.get(v, "undecided")) for v in Verdict if counts[v]]
        if len(parts) == 1:
            return f"{'Both' if total == 2 else f'All {total:,}'} values are {parts[0][1]}."
        each = (f"{count:,} {'is' if count == 1 else 'are'} {state}" for count, state in parts)
        return f"Of {total:,} values, {listed(each)}."


def _named(lead: str, checks: Iterable[Check]) -> str:
    texts = [str(check) for check in checks]
    rest = len(texts) - _MOST_NAMED
    return f"{lead}: {'; '.join(texts[:_MOST_NAMED])}{f'; and {rest:,} more' * (rest > 0)}."


def all_of(statements: Iterable[Grounds]) -> Grounds:
    """The grounds of several statements at once.

    Where all hold, the verdict turns on the closest call. Where some fail, the clearest of those
    is enough. Otherwise it turns on all that is undecided, with the worst first.
    """
    parts = list(statements)
    if len(parts) == 1:
        return parts[0]
    verdict = every(part.verdict for part in parts)
    checks = tuple(check for part in parts for check in part.checks)
    deciding = [part for part in parts if part.verdict is verdict]
    candidates = [check for part in deciding for check in part.decisive]
    if verdict is Verdict.UNDECIDED:
        worst_first = sorted(candidates, key=lambda check: -check.excess)
        return Grounds(verdict, checks, tuple(worst_first), "Undecided")
    if verdict is Verdict.FAILS:
        clearest = max(deciding, key=lambda part: min(map(_clarity, part.decisive)))
        return Grounds(verdict, checks, clearest.decisive, clearest.lead or "The clearest case")
    sides = ([check for check in candidates if check.verdict is side] for side in _SIDES)
    closest = tuple(min(side, key=_clarity) for side in sides if side)
    return Grounds(verdict, checks, closest, f"The closest call{'s' * (len(closest) > 1)}")


def _clarity(check: Check) -> float:
    return abs(check.excess)


@dataclass(frozen=True)
class Claim:
    """A statement, the rule that tests it, and the grounds of its verdict.

    A `remark` puts the result in plain words, or gives context. `figure` names the chart behind it,
    and `see` leads to any tables.
    """

    statement: str
    rule: str
    grounds: Grounds
    remark: str = ""
    figure: str = ""
    see: Sequence[Link] = ()

    @property
    def verdict(self) -> Verdict:
        return self.grounds.verdict

    @property
    def evidence(self) -> str:
        return f"{self.remark} {self.grounds}".lstrip()

    @property
    def gist(self) -> str:
        """For a summary: the remark alone, where it exists and the claim is decided."""
        return self.evidence if self.verdict is Verdict.UNDECIDED else self.remark or self.evidence
