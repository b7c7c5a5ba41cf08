"""Kadengye's conclusions, each tested on our results."""

import pandas as pd

from itemgaps.report import judge
from itemgaps.report.claim import Claim, Grounds, all_of
from itemgaps.report.judge import SD_SHARE, harmful_throughout, harmless, harms, largest
from itemgaps.report.outcome import Choice, Outcome, where
from itemgaps.report.text import fixed, listed, percent, span
from itemgaps.reproduction.kadengye.tables import COEFFICIENTS, PRINTED, VARIANCES, Levels

_BEST, _WORST = ("TW", "CIM"), ("SRI", "ARI", "IM", "RI")
UNPRINTED: dict[str, Levels] = {
    "25 items": {"population": "Dutch", "items": "25"},
    "CTB": {"population": "CTB"},
}


def _shifts(rows: pd.DataFrame, parameter: str, digits: int = 2, **choices: Choice) -> str:
    return span(where(rows, measure="shift", parameter=parameter, **choices)["value"], digits, "+")


def direct_likelihood(outcome: Outcome) -> Claim:
    rows = harms(outcome, method="DL")
    shifts = where(rows, measure="shift")
    loss = -where(rows, measure="coverage_shift")["value"].min()
    return Claim(
        "Direct likelihood is as good as complete data.",
        f"close to complete data in all {len(outcome.conditions)} conditions.",
        harmless(rows),
        "It moves a coefficient by at most "
        f"{fixed(largest(where(shifts, parameter=COEFFICIENTS)))} and a variance by at most "
        f"{fixed(largest(where(shifts, parameter=VARIANCES)))}, and loses at most "
        f"{fixed(100 * loss, 1)} points of coverage.",
        "kadengye_bias",
    )


def recovery(outcome: Outcome) -> Claim:
    bias = judge.measured(outcome, "bias", method=("CD", "DL"), parameter=COEFFICIENTS)
    sds = outcome.measure("sd", method="CD")
    sd, sd_mcse = (judge.beside(bias, sds, column) for column in ("value", "mcse"))
    return Claim(
        "Complete data and direct likelihood recover the generating coefficients.",
        f"bias under {SD_SHARE:.0%} of an SD in all {len(outcome.conditions)} conditions.",
        judge.within(bias, SD_SHARE * sd, margin_mcse=SD_SHARE * sd_mcse),
        f"The largest bias is {fixed(largest(bias))}, and none exceeds "
        f"{percent((bias['value'].abs() / sd).max())} of an SD.",
        "kadengye_bias",
    )


def _holds_at_low_rate_only(rows: pd.DataFrame) -> Grounds:
    low, high = (where(rows, missing_percent=rate) for rate in ("15", "50"))
    return all_of([harmless(low), harmful_throughout(high)])


def best_imputations(outcome: Outcome) -> Claim:
    rows = harms(outcome, method=_BEST, **PRINTED)
    return Claim(
        "The two-way and corrected item means (TW, CIM) hold at 15% missing but not at 50%.",
        "close to complete data in each printed condition at 15%, and in none at 50%.",
        _holds_at_low_rate_only(rows),
        f"They move the person variance by {_shifts(rows, 'var_person', missing_percent='15')} at "
        f"15% and by {_shifts(rows, 'var_person', missing_percent='50')} at 50%.",
        "kadengye_variances",
    )


def worst_imputations(outcome: Outcome) -> Claim:
    rows = where(harms(outcome, method=_WORST, parameter="var_person"), measure="shift")
    truth = judge.beside(rows, outcome.measure("truth", method="CD"))
    lost = (-100 * rows["value"] / truth).groupby(rows["missing_percent"])
    shares = listed(f"{span(values, 0)}% at {rate}% missing" for rate, values in lost)
    return Claim(
        "Random, item-mean and regression imputation (SRI, ARI, IM, RI) understate the person "
        "variance.",
        f"below complete data by more than the margin in all {len(outcome.conditions)} conditions.",
        judge.below(rows, rows["margin"]),
        f"They lose {shares}.",
        "kadengye_variances",
    )


def biased_coefficients(outcome: Outcome) -> Claim:
    methods = _WORST[:3]
    rows = harms(outcome, method=methods, parameter="gender", missing_percent="50", **PRINTED)
    truth = outcome.measure("truth", parameter="gender", **PRINTED)["value"]
    return Claim(
        f"{listed(methods)} bias the coefficients.",
        "the gender effect moves by more than the margin in each printed condition at 50%.",
        harmful_throughout(where(rows, measure="shift")),
        f"At 50% missing they move the gender effect of {span(truth, 2)} by "
        f"{_shifts(rows, 'gender')}.",
        "kadengye_bias",
    )


def low_coverage(outcome: Outcome) -> Claim:
    methods = ("SRI", "ARI", "RI")
    chosen: Levels = {"parameter": "gender", "missing_percent": "50", **PRINTED}
    rows = harms(outcome, method=methods, **chosen)
    coverage = 100 * outcome.measure("coverage", method=methods, **chosen)["value"]
    return Claim(
        f"At 50% missing, the intervals of {listed(methods)} cover too rarely.",
        "the gender effect loses more coverage than the margin in each printed condition at 50%.",
        harmful_throughout(where(rows, measure="coverage_shift")),
        f"Their 95% intervals hold the true gender effect in {span(coverage, 0)}% of replications.",
        "kadengye_coverage",
    )


def unprinted_alike(outcome: Outcome) -> Claim:
    rows = {name: harms(outcome, method=_BEST, **levels) for name, levels in UNPRINTED.items()}
    moves, margins = [], []
    for name, part in rows.items():
        moves.append(f"{_shifts(part, 'var_person', 3, missing_percent='15')} ({name})")
        margins.append(span(where(part, parameter="var_person")["margin"]))
    return Claim(
        "Beyond the paper: the unprinted conditions lead to the same advice on TW and CIM.",
        "with 25 items and in the CTB population, close to complete data at 15% and not at 50%.",
        all_of(_holds_at_low_rate_only(part) for part in rows.values()),
        f"At 15% missing they move the person variance by {listed(moves)}; the margins are "
        f"{listed(margins)}.",
        "kadengye_nested_loop",
    )


HEADLINE = (direct_likelihood, best_imputations, worst_imputations)
FURTHER = (biased_coefficients, low_coverage, recovery, unprinted_alike)
