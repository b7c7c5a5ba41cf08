"""Every item method in Kadengye's conditions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemgaps.report import judge
from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, beside, measured
from itemgaps.report.opening import closeness_table, judged_harms
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.text import Link, span
from itemgaps.reproduction.kadengye.tables import COEFFICIENTS, VARIANCES

_REPLICATIONS, _VARIANCE_GAP, _COVERAGE_GAP = 1000, 0.03, 0.02
_NO_INTERVAL = f"This test is set for {_REPLICATIONS:,} replications, and takes no interval."


def findings(outcome: Outcome) -> Iterator[Block]:
    yield from (stays_close(outcome), variances_match(outcome), coverage_matches(outcome))
    yield simple_methods_fail(outcome)
    yield from (no_complete_cases(outcome, rate) for rate in ("50", "15"))
    yield f"{MARGINS} {HOW_JUDGED}"
    methods = ("CD", "DL", "MLI", "TW", "FCS")
    bias = outcome.measure("median_bias", method=methods, parameter=VARIANCES, missing_percent="50")
    title = "Multilevel imputation (MLI) and its rivals at 50% missing"
    yield dot_chart(outcome, bias, "finding", title, "Bias of the median")
    rows = where(judged_harms(outcome), measure="shift")
    groups = {f"At {rate}% missing": where(rows, missing_percent=rate) for rate in ("15", "50")}
    yield closeness_table("closeness", "Do the estimates stay close to complete data?", groups)
    yield _complete_cases_table(outcome)


def stays_close(outcome: Outcome) -> Claim:
    return Claim(
        "Multilevel imputation (MLI) is as good as complete data.",
        f"close to complete data in all {len(outcome.conditions)} conditions.",
        judge.harmless(judge.harms(outcome, method="MLI")),
    )


def _less_direct(outcome: Outcome, rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The differences from direct likelihood. The runs are paired, so their errors do not add."""
    gap = rows["value"] - beside(rows, outcome.measure(measure, method="DL"))
    return rows.assign(value=gap, mcse=0.0, measure=f"difference from DL in the {measure}")


def variances_match(outcome: Outcome) -> Claim:
    rows = measured(outcome, "median", method="MLI", parameter=VARIANCES)
    gaps = _less_direct(outcome, rows, "median")
    direct, complete = (beside(rows, outcome.measure("median", method=m)) for m in ("DL", "CD"))
    # A median is nearer than DL's to the complete data's up to twice their distance, on that side.
    as_near = 2 * (complete - direct) * np.sign(gaps["value"])
    return Claim(
        "It recovers the variances as well as direct likelihood (DL).",
        f"each median variance is within {_VARIANCE_GAP} of DL's, or nearer than that one to the "
        f"complete data's. {_NO_INTERVAL}",
        judge.within(gaps, as_near.clip(lower=_VARIANCE_GAP), _REPLICATIONS),
        figure="finding",
    )


def coverage_matches(outcome: Outcome) -> Claim:
    rows = measured(outcome, "coverage", method="MLI", parameter=COEFFICIENTS)
    margin = _COVERAGE_GAP + 2 * rows["mcse"]
    return Claim(
        "Its intervals cover as well as direct likelihood's.",
        f"each coefficient's coverage is within {_COVERAGE_GAP} plus two Monte Carlo errors of "
        f"DL's. {_NO_INTERVAL}",
        judge.within(_less_direct(outcome, rows, "coverage"), margin, _REPLICATIONS),
        f"Its coverage is {span(rows['value'])}.",
    )


def simple_methods_fail(outcome: Outcome) -> Claim:
    rows = where(judged_harms(outcome), measure="shift", missing_percent="50")
    rows = rows[~rows["method"].isin(["DL", "MLI", "CC"])]
    return Claim(
        "At 50% missing, no other imputation stays close to complete data.",
        f"each of the {rows['method'].nunique()} other methods shifts an estimate beyond its "
        "margin in each condition at 50%.",
        judge.harmful_throughout(rows),
        see=[Link("each method's verdict", "#table-closeness")],
    )


def _complete_cases(outcome: Outcome) -> pd.DataFrame:
    """By condition: how many persons answer every item, at the achieved rates of both genders."""
    rates = where(outcome.design, quantity=("missing|gender=0", "missing|gender=1"))
    persons = {name: c.population.options["persons"] for name, c in outcome.conditions.items()}
    items, answered = rates["items"].astype(int), 1 - rates["value"]
    complete = rates[CONDITION].map(persons) / 2 * answered**items
    parts = pd.DataFrame({"value": complete, "mcse": complete * items * rates["mcse"] / answered})
    counts = where(outcome.failures, method="CC")
    return counts.join(parts.groupby(rates[CONDITION]).sum(), on=CONDITION).assign(
        measure="expected count",
        parameter="complete persons",
        fitted=counts["replications"] - counts["failed"],
    )


def no_complete_cases(outcome: Outcome, rate: str) -> Claim:
    counts = where(_complete_cases(outcome), missing_percent=rate)
    return Claim(
        f"At {rate}% missing, complete case analysis (CC) has no persons left.",
        "in every such condition, less than one person is expected to answer all items.",
        judge.under(counts, 1),
        f"The model could be fitted in {counts['fitted'].sum():,} of "
        f"{counts['replications'].sum():,} replications.",
    )


def _complete_cases_table(outcome: Outcome) -> Table:
    counts = _complete_cases(outcome).set_index(CONDITION)[["value", "fitted", "replications"]]
    rows = [
        Row([name], [Number(persons, 2), Number(fitted, 0), Number(replications, 0)])
        for name, persons, fitted, replications in counts.itertuples()
    ]
    caption = "What complete case analysis is left with"
    columns = ["Expected complete persons", "Fitted", "Replications"]
    return Table("complete_cases", caption, ["Condition"], columns, rows)
