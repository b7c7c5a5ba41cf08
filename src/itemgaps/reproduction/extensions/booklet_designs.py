"""Booklet designs and the precision of subgroup means."""

from collections.abc import Iterator

import numpy as np

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.plot import PANEL
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, measured, under, within
from itemgaps.report.outcome import Outcome
from itemgaps.reproduction.extensions.background import intervals_cover
from itemgaps.reproduction.rutkowski.claims import MARGIN

_MEANS = ("mean[bv1=low]", "mean[bv1=high]")
_SMALL_LOSS = 0.10


def findings(outcome: Outcome) -> Iterator[Block]:
    statement = "Rotating 30 of 70 items costs little against giving all 70."
    yield costs_little(outcome, statement, "30_of_70", "70_of_70")
    statement = "A pool of 196 items costs little against one of 70, at about the same test length."
    yield costs_little(outcome, statement, "28_of_196", "30_of_70")
    statement = "A test of 12 items costs little against one of 30."
    yield costs_little(outcome, statement, "12_of_28", "30_of_70")
    yield unbiased(outcome)
    statement = "In every design, the standard errors are those of the estimates."
    yield intervals_cover(statement, measured(outcome, "coverage", parameter=_MEANS))
    yield HOW_JUDGED
    rows = outcome.measure(("mean_se", "sd"), parameter=_MEANS)
    groups = rows["parameter"].map(dict(zip(_MEANS, ("low group", "high group"), strict=True)))
    rows[PANEL] = rows["measure"].map({"mean_se": "Model SE, ", "sd": "Empirical SD, "}) + groups
    title = "The precision of the two subgroup means of BV 1"
    yield dot_chart(outcome, rows, "finding", title, "SDs of ability", ideal=None)


def costs_little(outcome: Outcome, statement: str, design: str, baseline: str) -> Claim:
    """Each design has persons of its own, so the two sides of the ratio are independent."""
    after, before = (
        measured(outcome, "mean_se", parameter=_MEANS, design=name).reset_index(drop=True)
        for name in (design, baseline)
    )
    ratio = after["value"] / before["value"]
    mcse = ratio * np.hypot(after["mcse"] / after["value"], before["mcse"] / before["value"])
    growth = after.assign(value=ratio - 1, mcse=mcse, measure="relative growth of the SE")
    return Claim(
        statement,
        f"the standard errors of BV 1's two subgroup means grow by less than {_SMALL_LOSS:.0%}.",
        under(growth, _SMALL_LOSS),
        figure="finding",
    )


def unbiased(outcome: Outcome) -> Claim:
    return Claim(
        "Every design recovers the subgroup means.",
        f"the bias of both of BV 1's means is under {MARGIN} SDs of ability.",
        within(measured(outcome, "bias", parameter=_MEANS), MARGIN),
    )
