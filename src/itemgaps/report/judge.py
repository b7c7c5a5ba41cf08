"""Verdicts on rows of a study's performance table."""

import numpy as np
import pandas as pd

from itemgaps.report.outcome import CONDITION, Choice, Outcome
from itemgaps.report.verdict import FEWEST_REPLICATIONS, Verdict, below, every

SD_SHARE, COVERAGE_LOSS, VARIANCE_SHARE, LEAST_VARIANCE_MARGIN = 0.25, 0.03, 0.15, 0.03
MARGINS = (
    f"A method is close to complete data where, on the same data sets, it moves a coefficient by "
    f"less than {SD_SHARE:.0%} of that coefficient's SD, loses less than {100 * COVERAGE_LOSS:.0f} "
    f"points of coverage, and moves a variance by less than {VARIANCE_SHARE:.0%} of its true value "
    f"or {LEAST_VARIANCE_MARGIN}, whichever is larger."
)
HOW_JUDGED = (
    "A statement holds where the 95% Monte Carlo intervals lie wholly on its side of the margin, "
    "does not hold where one lies wholly on the other, and is otherwise undecided. Fewer than "
    f"{FEWEST_REPLICATIONS} replications decide nothing."
)


def under(rows: pd.DataFrame, values: pd.Series, limit: float | pd.Series) -> Verdict:
    """Whether all `values`, which have the Monte Carlo errors of `rows`, are under the limit."""
    supported = rows["replications"] >= FEWEST_REPLICATIONS
    return below(values, rows["mcse"].where(supported), limit)


def within(rows: pd.DataFrame, margin: float | pd.Series) -> Verdict:
    """Whether every value is nearer to zero than the margin."""
    return under(rows, rows["value"].abs(), margin)


def beyond(rows: pd.DataFrame, margin: float | pd.Series) -> Verdict:
    """Whether every value is further from zero than the margin."""
    return under(rows, -rows["value"].abs(), -margin)


def beside(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The rows of `other` for the same conditions and parameters, on the index of `rows`."""
    key = [CONDITION, "parameter"]
    return rows[key].join(other.drop_duplicates(key).set_index(key), on=key)


def harms(outcome: Outcome, **choices: Choice) -> pd.DataFrame:
    """Paired differences from complete data, with their `margin` and their `harm` in its units."""
    reference = next(label for label, method in outcome.methods.items() if not method.amputed)
    shifts = outcome.measure("shift", **choices)
    sd = beside(shifts, outcome.measure("sd", method=reference))["value"]
    truth = beside(shifts, outcome.measure("truth", method=reference))["value"]
    margin = (SD_SHARE * sd).where(
        shifts["parameter"].isin(outcome.parameters("mean_se")),
        np.maximum(VARIANCE_SHARE * truth, LEAST_VARIANCE_MARGIN),
    )
    coverage = outcome.measure("coverage_shift", **choices)
    return pd.concat(
        [
            shifts.assign(harm=shifts["value"].abs(), margin=margin),
            coverage.assign(harm=-coverage["value"], margin=COVERAGE_LOSS),
        ]
    )


def harmless(rows: pd.DataFrame) -> Verdict:
    """Whether all these `harms` are inside their margins."""
    return under(rows, rows["harm"], rows["margin"])


def harmful_throughout(rows: pd.DataFrame) -> Verdict:
    """Whether each method exceeds a margin in each of the conditions among these `harms`."""
    return every(~harmless(part) for _, part in rows.groupby([CONDITION, "method"]))


def largest(rows: pd.DataFrame) -> float:
    """The largest value without its sign; NaN if there is none."""
    return float(rows["value"].abs().max())
