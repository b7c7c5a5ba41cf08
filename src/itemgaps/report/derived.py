"""The measures that follow from the stored ones, so that no study has to be rerun for them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

_LEAST_TRUTH = 0.1
"""In SDs of the estimates. A share of a smaller true value is only noise."""


def with_derived(performance: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """Adds `relative_bias`, `rmse`, `se_ratio` and `replications`. `cell` names a condition."""
    key = [*cell, "method", "parameter"]
    whole = pd.concat([performance, *_derived(performance, key)], ignore_index=True)
    return whole.drop_duplicates([*key, "measure"])


def _derived(performance: pd.DataFrame, key: list[str]) -> Iterator[pd.DataFrame]:
    def rows(*measures: str) -> pd.DataFrame:
        return performance[performance["measure"].isin(measures)].drop_duplicates(key)

    def beside(own: pd.DataFrame, measure: str) -> pd.DataFrame:
        return own[key].join(rows(measure).set_index(key), on=key)

    bias = rows("bias")
    truth, sd = beside(bias, "truth"), beside(bias, "sd")["value"]
    least_sd = sd.groupby([bias[column] for column in key if column != "method"]).transform("min")
    spread = (truth["mcse"] * np.sqrt(truth["replications"])).fillna(0)
    clear = truth["value"].abs() > np.fmax(spread, _LEAST_TRUTH * least_sd)
    scale = 100 / truth["value"].where(clear)
    yield _as("relative_bias", bias, bias["value"] * scale, bias["mcse"] * scale.abs())[clear]

    mse = rows("mse")
    root = np.sqrt(mse["value"])
    yield _as("rmse", mse, root, mse["mcse"] / (2 * root))

    # As in Morris, White and Crowther (2019, table 6), the two errors count as independent.
    se = rows("mean_se")
    spreads = beside(se, "sd")
    ratio = se["value"] / spreads["value"].where(spreads["value"] > 0)
    error = ratio * np.hypot(se["mcse"] / se["value"], spreads["mcse"] / spreads["value"])
    yield _as("se_ratio", se, ratio, error)[ratio.notna()]

    estimated = rows("mean", "bias")
    yield _as("replications", estimated, estimated["replications"].astype(float), np.nan)


def _as(
    measure: str, rows: pd.DataFrame, value: pd.Series, mcse: pd.Series | float
) -> pd.DataFrame:
    return rows.assign(measure=measure, value=value, mcse=mcse)
