"""Every item method in Kadengye's conditions."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, beside, harmful_throughout, harms, largest
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.text import fixed, listed, span
from itemgaps.report.verdict import Claim, Verdict
from itemgaps.reproduction.extensions.closeness import closeness_table, with_gaps
from itemgaps.reproduction.kadengye.tables import COEFFICIENTS, VARIANCES

_REPLICATIONS, _VARIANCE_GAP, _COVERAGE_GAP = 1000, 0.03, 0.02


def findings(outcome: Outcome) -> Iterator[Block]:
    yield from (variances_match(outcome), coverage_matches(outcome))
    yield simple_methods_fail(outcome)
    yield from (no_complete_cases(outcome, rate) for rate in ("50", "15"))
    yield f"{MARGINS} {HOW_JUDGED}"
    methods = ("CD", "DL", "MLI", "TW", "FCS")
    bias = outcome.measure("median_bias", method=methods, parameter=VARIANCES, missing_percent="50")
    title = "Multilevel imputation (MLI) and its rivals at 50% missing"
    yield dot_chart(outcome, bias, "finding", title, "Bias of the median")
    yield closeness_table(outcome, "missing_percent", "{}% missing")
    yield _complete_cases_table(outcome)


def _verdict(rows: pd.DataFrame, met: pd.Series, expected: int) -> Verdict:
    """These two criteria are set for a number of replications, not for an interval."""
    if len(rows) < expected or rows["replications"].min() < _REPLICATIONS:
        return Verdict.UNDECIDED
    return Verdict.HOLDS if met.all() else Verdict.FAILS


def variances_match(outcome: Outcome) -> Claim:
    rows = outcome.measure("median", method="MLI", parameter=VARIANCES)
    direct, complete = (beside(rows, outcome.measure("median", method=m)) for m in ("DL", "CD"))
    gap = (rows["value"] - direct).abs()
    met = (gap <= _VARIANCE_GAP) | ((rows["value"] - complete).abs() < (direct - complete).abs())
    missed = [
        f" For {rows['parameter'][row]} ({rows[CONDITION][row]}) it has "
        f"{fixed(rows['value'][row])}, direct likelihood {fixed(direct[row])} and complete data "
        f"{fixed(complete[row])}."
        for row in gap[~met].nlargest(3).index
    ]
    return Claim(
        "Multilevel imputation recovers the variances as well as direct likelihood.",
        f"at {_REPLICATIONS:,} replications, each median variance is within {_VARIANCE_GAP} of "
        "direct likelihood's, or nearer than that one to the complete data's.",
        _verdict(rows, met, len(outcome.conditions) * len(VARIANCES)),
        f"Of {len(met)} medians, {met.sum()} meet the test. The largest gap from direct "
        f"likelihood is {fixed(gap.max())}.{''.join(missed)}",
        "finding",
    )


def coverage_matches(outcome: Outcome) -> Claim:
    rows = outcome.measure("coverage", method="MLI", parameter=COEFFICIENTS)
    gap = (rows["value"] - beside(rows, outcome.measure("coverage", method="DL"))).abs()
    met = gap <= _COVERAGE_GAP + 2 * rows["mcse"]
    return Claim(
        "Its intervals cover as well as direct likelihood's.",
        f"at {_REPLICATIONS:,} replications, each coefficient's coverage is within {_COVERAGE_GAP} "
        "plus two Monte Carlo errors of direct likelihood's.",
        _verdict(rows, met, len(outcome.conditions) * len(COEFFICIENTS)),
        f"Of {len(met)} coverages, {met.sum()} meet the test. They run from {span(rows['value'])}, "
        f"and the largest gap is {fixed(gap.max())}.",
        "coverage",
    )


def simple_methods_fail(outcome: Outcome) -> Claim:
    others = with_gaps(outcome, "DL", "MLI", "CC")
    rows = where(harms(outcome, method=others, missing_percent="50"), measure="shift")
    worst = {m: largest(part) for m, part in where(rows, parameter="var_person").groupby("method")}
    by_method = rows.groupby("method")
    unproven = [m for m, part in by_method if harmful_throughout(part) is not Verdict.HOLDS]
    best = sorted(worst, key=worst.__getitem__)[:3]
    return Claim(
        "At 50% missing, no other imputation stays close to complete data.",
        f"each of the {len(others)} other methods exceeds a margin in each condition at 50%.",
        harmful_throughout(rows),
        "The best on the person variance still move it by up to "
        f"{listed(f'{fixed(worst[method], 2)} ({method})' for method in best)}."
        + (f" Not shown to fail in every condition: {listed(unproven)}." if unproven else ""),
        "bias_without_se",
    )


def _complete_cases(outcome: Outcome) -> pd.DataFrame:
    """By condition: how many persons answer every item, at the achieved rates of both genders."""
    rates = where(outcome.design, quantity=("missing|gender=0", "missing|gender=1"))
    complete = (1 - rates["value"]) ** rates["items"].astype(int)
    persons = {name: c.population.options["persons"] for name, c in outcome.conditions.items()}
    counts = where(outcome.failures, method="CC").set_index(CONDITION)
    return counts.assign(
        persons=complete.groupby(rates[CONDITION]).mean() * pd.Series(persons),
        fitted=counts["replications"] - counts["failed"],
    )


def no_complete_cases(outcome: Outcome, rate: str) -> Claim:
    counts = where(_complete_cases(outcome), missing_percent=rate)
    empty = counts["persons"] < 1
    verdict = Verdict.HOLDS if empty.all() else Verdict.FAILS
    return Claim(
        f"At {rate}% missing, complete case analysis (CC) has no persons left.",
        "in every such condition, less than one person is expected to answer all items.",
        Verdict.UNDECIDED if outcome.short else verdict,
        f"That is so in {empty.sum()} of {len(counts)} conditions, and the most that any keeps is "
        f"{fixed(counts['persons'].max(), 1)} persons. The model could be fitted in "
        f"{counts['fitted'].sum():,} of {counts['replications'].sum():,} replications.",
    )


def _complete_cases_table(outcome: Outcome) -> Table:
    counts = _complete_cases(outcome)[["persons", "fitted", "replications"]]
    rows = [
        Row([name], [Number(persons, 2), Number(fitted, 0), Number(replications, 0)])
        for name, persons, fitted, replications in counts.itertuples()
    ]
    caption = "What complete case analysis is left with"
    columns = ["Expected complete persons", "Fitted", "Replications"]
    return Table("complete_cases", caption, ["Condition"], columns, rows)
