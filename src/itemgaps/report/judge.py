"""The judge of a method: verdicts that the Monte Carlo errors of its performance support.

Each test takes rows of `measured`, and judges their column `value`. To judge another quantity,
assign it as `value`, with its `mcse` and its name in words as `measure`.
"""

import re
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.inference.glossary import MEASURES
from itemgaps.report.claim import Check, Grounds, all_of
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Choice, Outcome, where
from itemgaps.report.verdict import Verdict
from itemgaps.study.spec.report import matching
from itemgaps.wording import counted

FEWEST_REPLICATIONS = 90
"""A hundred, less a few failures. With fewer, Monte Carlo errors are too rough for a claim."""

LEAST_SHARE_ANALYSED = 0.9
"""The replications in which a method failed are not like the others, so few may be missing."""

SD_SHARE, COVERAGE_LOSS, VARIANCE_SHARE, LEAST_VARIANCE_MARGIN = 0.25, 0.03, 0.15, 0.03
MARGINS = (
    f"A method is close to complete data where, on the same data sets, it moves a coefficient by "
    f"less than {SD_SHARE:.0%} of that coefficient's SD, loses less than {100 * COVERAGE_LOSS:.0f} "
    f"points of coverage, and moves a variance by less than {VARIANCE_SHARE:.0%} of its true value "
    f"or {LEAST_VARIANCE_MARGIN}, whichever is larger."
)
HOW_JUDGED = (
    "A value is inside or beyond its margin where its whole 95% Monte Carlo interval is, and is "
    "otherwise undecided. Where the margin is estimated too, the interval includes that error. "
    f"Fewer than {FEWEST_REPLICATIONS} replications decide nothing."
)
ATTEMPTED = "(attempted)"
"""A column beside the factors, none of which has such a name."""

OF_COVERAGE = ("coverage", "coverage_shift")
_WITHOUT_MARGIN = ("size", "persons")
_JUDGEMENT = ("value", "reach", "low", "high", "verdict", "doubt")

Margin: TypeAlias = float | pd.Series


def measured(outcome: Outcome, measure: Choice, **choices: Choice) -> pd.DataFrame:
    """`Outcome.measure` for a test: with the replications ATTEMPTED, each parameter's `label`,
    and rows without a value where a method always failed, so that no verdict passes them by."""
    rows, cell = outcome.measure(measure), [CONDITION, "method"]
    counts = outcome.failures.rename(columns={"replications": ATTEMPTED})
    lost = counts.loc[counts["failed"] == counts[ATTEMPTED], [*outcome.study.factors, *cell]]
    blank = lost.merge(rows[["parameter", "measure"]].drop_duplicates(), how="cross")
    rows = pd.concat([rows, blank.assign(replications=0)], ignore_index=True)
    rows = where(rows.join(counts.set_index(cell)[ATTEMPTED], on=cell), **choices)
    return rows.assign(label=rows["parameter"].map(outcome.label))


def beside(rows: pd.DataFrame, other: pd.DataFrame, column: str = "value") -> pd.Series:
    """A column of `other` for the same conditions and parameters, on the index of `rows`."""
    key = [CONDITION, "parameter"]
    return rows[key].join(other.drop_duplicates(key).set_index(key), on=key)[column]


def half_width(rows: pd.DataFrame) -> pd.Series:
    """How far the 95% Monte Carlo interval of each row's value reaches to either side."""
    return stdtrit(rows["replications"] - 1, 0.975) * rows["mcse"]


def within(
    rows: pd.DataFrame, margin: Margin, fewest: int = FEWEST_REPLICATIONS, margin_mcse: Margin = 0.0
) -> Grounds:
    """Whether every value is nearer to zero than the margin."""
    return all_of(_each(_judged(rows, -margin, margin, fewest, margin_mcse)))


def beyond(rows: pd.DataFrame, margin: Margin) -> Grounds:
    """Whether every value is further from zero than the margin."""
    return all_of(~each for each in _each(_judged(rows, -margin, margin)))


def below(rows: pd.DataFrame, margin: Margin) -> Grounds:
    """Whether every value is further below zero than the margin."""
    return all_of(~each for each in _each(_judged(rows, -margin, np.inf)))


def above(rows: pd.DataFrame, margin: Margin) -> Grounds:
    """Whether every value is further above zero than the margin."""
    return all_of(~each for each in _each(_judged(rows, -np.inf, margin)))


def under(rows: pd.DataFrame, limit: Margin) -> Grounds:
    """Whether every value is under the limit."""
    return all_of(_each(_judged(rows, -np.inf, limit)))


def over(rows: pd.DataFrame, limit: Margin) -> Grounds:
    """Whether every value is over the limit."""
    return all_of(_each(_judged(rows, limit, np.inf)))


def _judged(
    rows: pd.DataFrame,
    low: Margin,
    high: Margin,
    fewest: int = FEWEST_REPLICATIONS,
    margin_mcse: Margin = 0.0,
) -> pd.DataFrame:
    """The rows with the other fields of a `Check`."""
    reach = half_width(rows.assign(mcse=np.hypot(rows["mcse"], margin_mcse)))
    excess = np.maximum(low - rows["value"], rows["value"] - high)
    inside, outside = excess + reach <= 0, excess - reach > 0
    analysed = rows["replications"]
    few = analysed < fewest
    often_failed = inside & (analysed < LEAST_SHARE_ANALYSED * rows.get(ATTEMPTED, analysed))
    verdict, doubt = pd.Series(Verdict.UNDECIDED, rows.index, object), pd.Series("", rows.index)
    verdict[inside & ~few & ~often_failed] = Verdict.HOLDS
    verdict[outside & ~few] = Verdict.FAILS
    doubt[often_failed] = "too many replications failed"
    doubt = doubt.mask(few, analysed.map(lambda n: f"it has only {counted(n, 'replication')}"))
    return rows.assign(reach=reach, low=low, high=high, verdict=verdict, doubt=doubt)


def _each(judged: pd.DataFrame) -> Iterator[Grounds]:
    """For each row: that it is inside its margin."""
    subject = ("measure", "label" if "label" in judged else "parameter", "method", CONDITION)
    columns = (judged[name].tolist() for name in (*subject, *_JUDGEMENT))
    for measure, parameter, method, condition, *judgement in zip(*columns, strict=True):
        named = "" if condition == "All" else condition
        check = Check(_in_a_sentence(measure), parameter, method, named, *judgement)
        yield Grounds(check.verdict, (check,), (check,))


def _in_a_sentence(measure: str) -> str:
    heading = MEASURES[measure].heading if measure in MEASURES else measure
    return re.sub("^[A-Z](?=[a-z])", lambda initial: initial[0].lower(), heading)


def reference_of(outcome: Outcome) -> str | None:
    """The first method that gets the complete data, if others can be set beside it."""
    complete = (label for label, method in outcome.methods.items() if not method.amputed)
    shifted = outcome.measure("shift")["method"]
    return next(complete, None) if len(outcome.methods) > 1 and len(shifted) else None


def harms(
    outcome: Outcome, fewest: int = FEWEST_REPLICATIONS, /, **choices: Choice
) -> pd.DataFrame:
    """The paired differences from complete data: the measures `shift` and `coverage_shift`.
    Without a reference method they are `bias` and `coverage`, against the true values.

    Each gets its parameter's `kind`, its `margin`, and the `verdict` on whether it is inside.
    Fewer than `fewest` replications decide nothing.
    """
    reference = reference_of(outcome)
    measures = ("shift", "coverage_shift") if reference else ("bias", "coverage")
    rows = measured(outcome, measures, **choices)
    of_coverage = rows["measure"].isin(OF_COVERAGE)
    rows["kind"] = rows["parameter"].map(outcome.kinds)
    # Half a replication in each cell (Agresti and Min 2005): no discordant pair is no proof.
    rows["mcse"] = np.hypot(rows["mcse"], of_coverage / rows["replications"])
    if outcome.study.report.margins:
        margin, margin_mcse = _given_margins(outcome, rows), pd.Series(0.0, rows.index)
    else:
        margin, margin_mcse = _usual_margins(outcome, rows, reference)
    margin, margin_mcse = margin.mask(of_coverage, COVERAGE_LOSS), margin_mcse.mask(of_coverage, 0)
    low = (rows["measure"] == "coverage") * NOMINAL_COVERAGE - margin
    high = margin.mask(of_coverage, np.inf)
    return _judged(rows.assign(margin=margin), low, high, fewest, margin_mcse)


def _given_margins(outcome: Outcome, rows: pd.DataFrame) -> pd.Series:
    """Those of the study file. Of two patterns that fit a parameter, the later one counts."""
    given = outcome.study.report.margins.items()
    margins = {name: size for pattern, size in given for name in matching(pattern, outcome.kinds)}
    return rows["parameter"].map(margins).astype(float)


def _usual_margins(
    outcome: Outcome, rows: pd.DataFrame, reference: str | None
) -> tuple[pd.Series, pd.Series]:
    """Each row's margin and its Monte Carlo error, from the reference or else its own method."""
    key = [CONDITION, "parameter", "method"]
    places = rows[key].assign(method=reference or rows["method"])
    sd, truth, mean = (
        places.join(outcome.measure(measure).set_index(key), on=key)
        for measure in ("sd", "truth", "mean")
    )
    size = truth["value"].fillna(mean["value"])
    of_variance = np.maximum(VARIANCE_SHARE * size, LEAST_VARIANCE_MARGIN)
    is_variance = rows["kind"] == "variance"
    margins = (SD_SHARE * sd["value"]).mask(is_variance, of_variance)
    errors = (SD_SHARE * sd["mcse"]).mask(is_variance, 0)
    without = rows["kind"].isin(_WITHOUT_MARGIN)
    return margins.mask(without), errors.mask(without, 0)


def harmless(rows: pd.DataFrame) -> Grounds:
    """Whether all these `harms` are inside their margins."""
    return all_of(_each(rows))


def by_condition(rows: pd.DataFrame) -> list[Grounds]:
    """For each method in each of the conditions among these `harms`: whether it is harmless."""
    cells: dict[tuple[str, str], list[Grounds]] = {}
    for grounds in _each(rows):
        [check] = grounds.checks
        cells.setdefault((check.condition, check.method), []).append(grounds)
    return [all_of(parts) for parts in cells.values()]


def harmful_throughout(rows: pd.DataFrame) -> Grounds:
    """Whether each method exceeds a margin in each of the conditions among these `harms`."""
    return all_of(~grounds for grounds in by_condition(rows))


def largest(rows: pd.DataFrame) -> float:
    """The largest value without its sign; NaN if there is none."""
    return float(rows["value"].abs().max())
