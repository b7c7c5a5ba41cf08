"""What the studies of items, persons and scales share."""

import numpy as np
import pandas as pd

from itemgaps.report.judge import beside, harms, measured
from itemgaps.report.outcome import Choice, Outcome, where


def shifts(outcome: Outcome, **choices: Choice) -> pd.DataFrame:
    """The paired differences from complete data, each with the study file's `margin`."""
    return where(harms(outcome, **choices), measure="shift")


def excess_rmse(outcome: Outcome, method: Choice, other: str, **choices: Choice) -> pd.DataFrame:
    """A method's RMSE less that of the `other`.

    Their errors count as independent, which overstates that of a difference on the same data sets.
    """
    rows, others = (measured(outcome, "rmse", method=m, **choices) for m in (method, other))
    return rows.assign(
        value=rows["value"] - beside(rows, others),
        mcse=np.hypot(rows["mcse"], beside(rows, others, "mcse")),
        measure=f"RMSE less that of {other}",
    )
