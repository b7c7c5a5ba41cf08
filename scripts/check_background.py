"""The two tables on background variables in docs/files.md and docs/mixed-model.md, by simulation.

Run it as `PYTHONPATH=tests/support python scripts/check_background.py`; it takes about 5 minutes.
"""

import derived_columns
import incomplete_covariates
import numpy as np
import pandas as pd

import itemgaps

FILES, FITS = 100, 50


def wrong_choices(design: str) -> pd.Series:
    """The share of files in which each result is kept, and each outside variable left out."""
    rows = []
    for seed in range(1, FILES + 1):
        frame, derived, outside = derived_columns.simulated(seed, **derived_columns.DESIGNS[design])
        # Each result has files of its own too, so that none is found only by way of another.
        alone = list(derived)[seed % len(derived)]
        for results in derived, {alone: derived[alone]}:
            used, _ = derived_columns.chosen(
                frame.assign(**outside, **results), items="Q*", omitted=9
            )
            rows.append({n: n in used for n in results} | {n: n not in used for n in outside})
    return pd.DataFrame(rows, dtype=float).mean()


def recovery(case: str, first_seed: int) -> pd.DataFrame:
    """The mean estimates, the pooled ones' SD and SE, and the coverage of their intervals."""
    truth, rows = pd.Series(incomplete_covariates.CASES[case][1]), []
    for seed in range(first_seed, first_seed + FITS):
        _, gappy, formula = incomplete_covariates.simulated(case, seed)
        fitted = itemgaps.fit(gappy, formula, duplicates="keep")
        pooled, deleted = (
            fit.tidy().set_index("term").loc[truth.index] for fit in (fitted, fitted.complete_case)
        )
        covers = (pooled["lower"] < truth) & (truth < pooled["upper"])
        rows.append([deleted["estimate"], pooled["estimate"], pooled["se"], covers])
    means = dict(zip(["complete cases", "pooled", "se", "coverage"], np.mean(rows, 0), strict=True))
    return pd.DataFrame({"true": truth, **means, "sd": np.std(rows, 0, ddof=1)[1]})


if __name__ == "__main__":
    print(
        pd.DataFrame({d: wrong_choices(d) for d in derived_columns.DESIGNS}).T.round(2).to_string()
    )
    cases = enumerate(incomplete_covariates.CASES, 1)
    print(pd.concat({case: recovery(case, k * 1000) for k, case in cases}).round(3).to_string())
