"""The default plausible values and their summaries, beside narrower population models."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim, all_of
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, half_width, largest, measured, over, under, within
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import fixed, listed

_LARGEST, _NARROWER = "8000", ("variables", "none")
_BIAS, _LEAST_COVERAGE = 0.02, 0.9
# So many coverages cannot all be shown to lie inside so narrow a band, only not outside it.
_BAND = (0.93, 0.97)
_SHOWN = ["icc[school]", "correlation[ability, pretest]", "sd[region=north]", "regionsouth:sexgirl"]


def findings(outcome: Outcome) -> Iterator[Block]:
    yield unbiased(outcome)
    yield covers_enough(outcome)
    yield covers_no_more(outcome)
    yield from (too_narrow(outcome, method) for method in _NARROWER)
    yield HOW_JUDGED
    rows = measured(outcome, "bias", parameter=_SHOWN, items="known")
    title = "The bias of four answers, with known items"
    yield dot_chart(outcome, rows, "finding", title, "Bias, with ability in SDs")


def unbiased(outcome: Outcome) -> Claim:
    rows = measured(outcome, "bias", method="default")
    by_size = rows.groupby("students", sort=False, observed=True)
    sizes = [f"{fixed(largest(part))} with {int(str(size)):,}" for size, part in by_size]
    return Claim(
        "On a national sample, the default answers every question without bias.",
        f"with {int(_LARGEST):,} students, every bias is under {_BIAS}.",
        within(where(rows, students=_LARGEST), _BIAS),
        f"Smaller samples are shrunk more: the largest bias is {listed(sizes)} students.",
        "finding",
    )


def covers_enough(outcome: Outcome) -> Claim:
    rows = measured(outcome, "coverage", method="default")
    low, high = _BAND
    return Claim(
        "Its intervals are wide enough, at every size.",
        f"no coverage is under {low:.0%} by more than its 95% Monte Carlo interval.",
        over(rows.assign(mcse=0.0), low - half_width(rows)),
        f"The {len(rows)} coverages run from {rows['value'].min():.1%} to "
        f"{rows['value'].max():.1%}, with a mean of {rows['value'].mean():.1%}; "
        f"{rows['value'].round(9).between(low, high).sum()} lie between {low:.0%} and {high:.0%}.",
    )


def covers_no_more(outcome: Outcome) -> Claim:
    rows = measured(outcome, "coverage", method="default")
    return Claim(
        "Nor are they wider than they need be.",
        f"no coverage is over {_BAND[1]:.0%} by more than its 95% Monte Carlo interval.",
        under(rows.assign(mcse=0.0), _BAND[1] + half_width(rows)),
    )


def too_narrow(outcome: Outcome, method: str) -> Claim:
    bias, coverage = (
        measured(outcome, measure, method=method, students=_LARGEST)
        for measure in ("bias", "coverage")
    )
    return Claim(
        f"The model “{method}” is too narrow.",
        f"with {int(_LARGEST):,} students, some bias exceeds {_BIAS} and some coverage is under "
        f"{_LEAST_COVERAGE:.0%}.",
        all_of([~within(bias, _BIAS), ~over(coverage, _LEAST_COVERAGE)]),
        f"Its largest bias is {fixed(largest(bias))}, and its lowest coverage "
        f"{coverage['value'].min():.0%}.",
        "finding",
    )
