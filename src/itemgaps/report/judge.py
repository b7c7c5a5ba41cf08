"""The judge of a method: verdicts that the Monte Carlo errors of its performance support."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.report.outcome import CONDITION, Choice, Outcome
from itemgaps.report.verdict import Verdict, every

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
    "A statement holds where the 95% Monte Carlo intervals lie wholly on its side of the margin, "
    "does not hold where one lies wholly on the other, and is otherwise undecided. Fewer than "
    f"{FEWEST_REPLICATIONS} replications decide nothing."
)


def half_width(rows: pd.DataFrame) -> pd.Series:
    """How far the 95% Monte Carlo interval of each row's value reaches to either side."""
    return stdtrit(rows["replications"] - 1, 0.975) * rows["mcse"]


def _verdicts(rows: pd.DataFrame, excess: pd.Series, fewest: int) -> pd.Series:
    """For each row: whether its `excess` over a limit is surely none."""
    reach = half_width(rows).where(rows["replications"] >= fewest)
    verdicts = pd.Series(Verdict.UNDECIDED, rows.index, dtype=object)
    verdicts[excess + reach <= 0] = Verdict.HOLDS
    verdicts[excess - reach > 0] = Verdict.FAILS
    return verdicts


def under(rows: pd.DataFrame, values: pd.Series, limit: float | pd.Series) -> Verdict:
    """Whether all `values`, which have the Monte Carlo errors of `rows`, are under the limit."""
    return every(_verdicts(rows, values - limit, FEWEST_REPLICATIONS))


def within(rows: pd.DataFrame, margin: float | pd.Series) -> Verdict:
    """Whether every value is nearer to zero than the margin."""
    return under(rows, rows["value"].abs(), margin)


def beyond(rows: pd.DataFrame, margin: float | pd.Series) -> Verdict:
    """Whether every value is further from zero than the margin."""
    return under(rows, -rows["value"].abs(), -margin)


def beside(rows: pd.DataFrame, other: pd.DataFrame, column: str = "value") -> pd.Series:
    """A column of `other` for the same conditions and parameters, on the index of `rows`."""
    key = [CONDITION, "parameter"]
    return rows[key].join(other.drop_duplicates(key).set_index(key), on=key)[column]


def harms(
    outcome: Outcome, fewest: int = FEWEST_REPLICATIONS, /, **choices: Choice
) -> pd.DataFrame:
    """The paired differences from complete data: the measures `shift` and `coverage_shift`.

    Each gets its parameter's `kind`, its `harm`, its `margin`, and the `verdict` on whether the
    harm is inside the margin. Fewer than `fewest` replications decide nothing.
    """
    rows = outcome.measure(("shift", "coverage_shift"), **choices)
    of_coverage = rows["measure"] == "coverage_shift"
    rows["kind"] = rows["parameter"].map(outcome.results.kinds)
    rows["harm"] = rows["value"].abs().mask(of_coverage, -rows["value"])
    # Half a replication in each cell (Agresti and Min 2005): no discordant pair is no proof.
    rows["mcse"] = np.hypot(rows["mcse"], of_coverage / rows["replications"])
    rows["margin"], margin_mcse = _margins(outcome, rows)
    with_both_errors = rows.assign(mcse=np.hypot(rows["mcse"], margin_mcse))
    verdicts = _verdicts(with_both_errors, rows["harm"] - rows["margin"], fewest)
    attempted = rows["method"].map({label: m.replications for label, m in outcome.methods.items()})
    often_failed = rows["replications"] < LEAST_SHARE_ANALYSED * attempted
    verdicts[often_failed & (verdicts == Verdict.HOLDS)] = Verdict.UNDECIDED
    return rows.assign(verdict=verdicts)


def _margins(outcome: Outcome, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each row's margin and its Monte Carlo error. Other kinds get none, and so no verdict."""
    reference = next(label for label, method in outcome.methods.items() if not method.amputed)
    sd, truth = (outcome.measure(measure, method=reference) for measure in ("sd", "truth"))
    cases = [
        rows["measure"] == "coverage_shift",
        rows["kind"] == "variance",
        rows["kind"].isin(["coefficient", "mean", "difference"]),
    ]
    of_variance = np.maximum(VARIANCE_SHARE * beside(rows, truth), LEAST_VARIANCE_MARGIN)
    margins = np.select(cases, [COVERAGE_LOSS, of_variance, SD_SHARE * beside(rows, sd)], np.nan)
    return margins, np.select(cases, [0, 0, SD_SHARE * beside(rows, sd, "mcse")])


def harmless(rows: pd.DataFrame) -> Verdict:
    """Whether all these `harms` are inside their margins."""
    return every(rows["verdict"])


def harmful_throughout(rows: pd.DataFrame) -> Verdict:
    """Whether each method exceeds a margin in each of the conditions among these `harms`."""
    return every(~harmless(part) for _, part in rows.groupby([CONDITION, "method"]))


def largest(rows: pd.DataFrame) -> float:
    """The largest value without its sign; NaN if there is none."""
    return float(rows["value"].abs().max())
