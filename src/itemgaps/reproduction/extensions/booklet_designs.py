"""Booklet designs and the precision of subgroup means."""

from collections.abc import Iterator

import numpy as np

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, largest, under, within
from itemgaps.report.outcome import Choice, Outcome
from itemgaps.report.text import fixed, listed, span
from itemgaps.report.verdict import Claim
from itemgaps.reproduction.rutkowski.claims import MARGIN, MARGINS

_MEANS = ("mean[bv1=low]", "mean[bv1=high]")
_SMALL_LOSS = 0.10
_Cell = dict[str, Choice]


def findings(outcome: Outcome) -> Iterator[Block]:
    def full(design: str) -> _Cell:
        return {"method": "full", "design": design, "omission": "random"}

    statement = "Rotating 30 of 70 items costs little against giving all 70."
    yield costs_little(outcome, statement, full("30_of_70"), full("70_of_70"))
    statement = "A pool of 196 items costs little against one of 70, at about the same test length."
    yield costs_little(outcome, statement, full("28_of_196"), full("30_of_70"))
    statement = "A test of 12 items costs little against one of 30."
    yield costs_little(outcome, statement, full("12_of_28"), full("30_of_70"))
    statement = "Omitted responses cost little when they are skipped."
    yield costs_little(outcome, statement, {"method": "skipped"}, {"method": "full"})
    yield unbiased(outcome)
    yield means_stay(outcome, "skipped", "Skipping omitted responses leaves the means in place.")
    yield means_stay(outcome, "wrong", "Scoring them wrong leaves the means in place.")
    yield f"{MARGINS} {HOW_JUDGED}"
    rows = outcome.measure(("mean_se", "sd"), parameter=_MEANS[0])
    rows["parameter"] = rows["measure"].map({"mean_se": "Model SE", "sd": "Empirical SD"})
    title = "The precision of the mean of the low bv1 group"
    yield dot_chart(outcome, rows, "finding", title, "SDs of ability", ideal=None)


def costs_little(outcome: Outcome, statement: str, changed: _Cell, baseline: _Cell) -> Claim:
    """The Monte Carlo error of the ratio takes its two sides as independent."""
    after, before = (
        outcome.measure("mean_se", parameter=_MEANS, **cell).reset_index(drop=True)
        for cell in (changed, baseline)
    )
    ratio = after["value"] / before["value"]
    mcse = ratio * np.hypot(after["mcse"] / after["value"], before["mcse"] / before["value"])
    return Claim(
        statement,
        f"the standard errors of bv1's two subgroup means grow by less than {_SMALL_LOSS:.0%}.",
        under(after.assign(mcse=mcse), ratio - 1, _SMALL_LOSS),
        f"The standard errors change by {span(100 * (ratio - 1), 1, '+')}%, to "
        f"{span(after['value'], 4)}.",
        "finding",
    )


def unbiased(outcome: Outcome) -> Claim:
    rows = outcome.measure("bias", method="full", parameter=_MEANS)
    by_design = rows.groupby("design", sort=False)
    worst = [f"{fixed(largest(part))} ({name})" for name, part in by_design]
    return Claim(
        "Without omissions, every design recovers the subgroup means.",
        f"the bias of both of bv1's means is under {MARGIN}.",
        within(rows, MARGIN),
        f"The largest biases are {listed(worst)}. A design that stretches the scale stretches its "
        "standard errors too.",
        "bias",
    )


def means_stay(outcome: Outcome, method: str, statement: str) -> Claim:
    rows = outcome.measure("shift", method=method, parameter=_MEANS)
    worst = {omission: fixed(largest(part)) for omission, part in rows.groupby("omission")}
    return Claim(
        statement,
        f"neither of bv1's means shifts by {MARGIN}, in any condition.",
        within(rows, MARGIN),
        f"The largest shift is {worst['random']} SD with random omissions, and {worst['ability']} "
        "when weaker students omit more.",
        "bias",
    )
