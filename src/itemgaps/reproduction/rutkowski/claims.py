"""Rutkowski's conclusions, each tested on our results, and the closed form of her shift."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itemgaps.report.claim import Claim, all_of
from itemgaps.report.judge import beyond, largest, measured, within
from itemgaps.report.outcome import Choice, Outcome
from itemgaps.report.text import fixed, span
from itemgaps.reproduction.rutkowski.tables import VARIABLES, mechanisms

MARGIN, CLOSED_FORM_MARGIN = 0.02, 0.01
MARGINS = (
    f"A shift is the paired difference from the fully observed data, in population SDs. It counts "
    f"from {MARGIN}, about one standard error of a subgroup difference."
)


def closed_form(outcome: Outcome, masked: str, rate: ArrayLike) -> np.ndarray:
    """The shift of both levels' means, ±q / (2 − q) × Δ / 2S, at these missing rates.

    Masking removes the share q = 2 × rate of the triggering half from both levels. Δ is the
    triggering variable's gap in ability, and S the population's SD.
    """
    options = outcome.study.conditions[0].population.options
    means = np.reshape(options["group_means"], (2,) * len(VARIABLES))
    trigger, level = mechanisms(outcome)[masked]
    gap = np.diff(means, axis=VARIABLES.index(trigger)).mean()
    sd = np.sqrt(options["within_sd"] ** 2 + means.var())
    q = 2 * np.asarray(rate, dtype=float)
    return (1 if level == "low" else -1) * q / (2 - q) * gap / (2 * sd)


def mean_shifts(outcome: Outcome, *, of_masked: bool = True, **choices: Choice) -> pd.DataFrame:
    """The shifts of the low and high means, of the variable that is missing or of the others."""
    rows = measured(outcome, "shift", method="dummy", **choices)
    variable = rows["parameter"].str.extract(r"mean\[(\w+)=(?:low|high)\]", expand=False)
    return rows[variable.notna() & ((variable == rows["mechanism"]) == of_masked)]


def at_highest_rate(outcome: Outcome, masked: str) -> str:
    """The shifts of a variable's two means, in words."""
    rows = mean_shifts(outcome, mechanism=masked, missing_percent=highest_rate(outcome))
    return span(rows["value"], 2, "+")


def highest_rate(outcome: Outcome) -> str:
    return outcome.study.factors["missing_percent"][-1]


def differences_survive(outcome: Outcome) -> Claim:
    differences = [f"difference[{variable}]" for variable in VARIABLES]
    rows = measured(outcome, "shift", method="dummy", parameter=differences)
    return Claim(
        "Subgroup differences survive the missing values.",
        f"no high − low difference shifts, in any of the {len(outcome.conditions)} conditions.",
        within(rows, MARGIN),
        f"No difference between high and low moves by more than {fixed(largest(rows))} SD.",
        "rutkowski_shift",
    )


def means_shift(outcome: Outcome) -> Claim:
    rows = mean_shifts(outcome, mechanism=("bv2", "bv3"))
    apart = measured(outcome, "shift", method="dummy", mechanism=("bv2", "bv3"))
    apart = apart[apart["parameter"] == "difference[" + apart["mechanism"] + "]"]
    return Claim(
        "The subgroup means of background variables (BV) 2 and 3 shift, both levels alike.",
        "both means shift at every missing rate, and their shifts differ by less than the margin.",
        all_of([beyond(rows, MARGIN), within(apart, MARGIN)]),
        f"At {highest_rate(outcome)}% missing, BV 2's move by {at_highest_rate(outcome, 'bv2')} SD "
        f"and BV 3's by {at_highest_rate(outcome, 'bv3')}.",
        "rutkowski_countries",
    )


def first_stays(outcome: Outcome) -> Claim:
    return Claim(
        "The subgroup means of BV 1 do not shift.",
        "neither mean shifts, at any missing rate.",
        within(mean_shifts(outcome, mechanism="bv1"), MARGIN),
        f"At {highest_rate(outcome)}% missing they move by {at_highest_rate(outcome, 'bv1')} SD.",
        "rutkowski_shift",
    )


def others_stay(outcome: Outcome) -> Claim:
    rows = mean_shifts(outcome, of_masked=False)
    return Claim(
        "Subgroups of the fully observed variables are unaffected.",
        "none of their means shifts, in any condition.",
        within(rows, MARGIN),
        f"The largest shift is {fixed(largest(rows))} SD.",
        "rutkowski_shift",
    )


def predictable(outcome: Outcome) -> Claim:
    rows = mean_shifts(outcome)
    rates = rows["missing_percent"].astype(float) / 100
    expected = [closed_form(outcome, *pair) for pair in zip(rows["mechanism"], rates, strict=True)]
    errors = rows.assign(value=rows["value"] - expected, measure="shift less the closed form")
    return Claim(
        "Beyond the paper: who is left in each subgroup explains the shift.",
        f"every shift is within {CLOSED_FORM_MARGIN} of the closed form.",
        within(errors, CLOSED_FORM_MARGIN),
        "Masking thins one half of the population out of both levels, which predicts the shift "
        f"in closed form. The simulation departs from it by at most {fixed(largest(errors))} SD.",
        "rutkowski_shift",
    )


HEADLINE = (differences_survive, means_shift, first_stays)
FURTHER = (others_stay, predictable)
