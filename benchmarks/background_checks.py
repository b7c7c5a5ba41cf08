"""How often the background is chosen wrongly, and how well `fit` does with covariates to draw.

python -m benchmarks.background_checks [SAMPLES]
"""

import sys

import numpy as np
import pandas as pd

import itemgaps
from tests.support import derived_columns, incomplete_covariates


def wrong_choices(design: str, samples: int) -> pd.Series:
    """The share of files in which each result is kept, and each outside variable left out."""
    rows = []
    for seed in range(1, samples + 1):
        frame, derived, outside = derived_columns.simulated(seed, **derived_columns.DESIGNS[design])
        # Each result has files of its own too, so that none is found only by way of another.
        alone = list(derived)[seed % len(derived)]
        for results in derived, {alone: derived[alone]}:
            used, _ = derived_columns.chosen(
                frame.assign(**outside, **results), items="Q*", omitted=9
            )
            rows.append({n: n in used for n in results} | {n: n not in used for n in outside})
    return pd.DataFrame(rows, dtype=float).mean()


def recovery(case: str, first_seed: int, samples: int) -> pd.DataFrame:
    """The mean estimates, the pooled ones' SD and SE, and the coverage of their intervals."""
    truth, rows = pd.Series(incomplete_covariates.CASES[case][1]), []
    for seed in range(first_seed, first_seed + samples):
        _, gappy, formula = incomplete_covariates.simulated(case, seed)
        fitted = itemgaps.fit(gappy, formula, duplicates="keep")
        pooled, deleted = (
            fit.tidy().set_index("term").loc[truth.index] for fit in (fitted, fitted.complete_case)
        )
        covers = (pooled["lower"] < truth) & (truth < pooled["upper"])
        rows.append([deleted["estimate"], pooled["estimate"], pooled["se"], covers])
    means = dict(zip(["complete cases", "pooled", "se", "coverage"], np.mean(rows, 0), strict=True))
    return pd.DataFrame({"true": truth, **means, "sd": np.std(rows, 0, ddof=1)[1]})


def main() -> None:
    samples = int(sys.argv[1]) if sys.argv[1:] else 40
    wrong = {design: wrong_choices(design, samples) for design in derived_columns.DESIGNS}
    print(pd.DataFrame(wrong).T.round(2).to_string(), flush=True)
    cases = enumerate(incomplete_covariates.CASES, 1)
    found = {case: recovery(case, 1000 * k, samples) for k, case in cases}
    print(pd.concat(found).round(3).to_string())


if __name__ == "__main__":
    main()
