"""The pool stage: Rubin's rules in each replication of one condition and method."""

import numpy as np

from itemgaps.inference.measures import column_means
from itemgaps.inference.rubin import interval_df, rubin
from itemgaps.study.records import Record
from itemgaps.study.stages.batch import Batch
from itemgaps.study.stages.named_rows import NamedRows, stack


def pool(batch: Batch) -> None:
    """Write one record, with a row for each replication. A failed one has NaN and no fits."""
    parts = list(batch.records("analyse"))
    names, estimates = _stacked(parts, "estimates")
    variances, df = _stacked(parts, "variances").values, _stacked(parts, "df").values
    replication, converged, boundary = (
        np.concatenate([part.arrays[name] for part in parts])
        for name in ("replication", "converged", "boundary")
    )
    row, count = replication - batch.job.first, len(batch.replications)
    fits = np.bincount(row, minlength=count)
    first_fit = np.cumsum(fits) - fits
    draw = np.arange(len(row)) - first_fit[row]
    with np.errstate(invalid="ignore"):
        arrays = {
            **_pooled(estimates, variances, df, fits, first_fit),
            **_by_draw(estimates, np.sqrt(variances), draw),
            "fits": fits,
            "unconverged": np.bincount(row[~converged], minlength=count),
            "boundary": np.bincount(row[boundary], minlength=count),
        }
    kinds = {name: kind for part in parts for name, kind in part.about["kinds"].items()}
    errors = [failure["message"] for part in parts for failure in part.about["failures"]]
    items = list(dict.fromkeys(item for part in parts for item in part.about["items"]))
    about = {"names": names, "kinds": kinds, "items": items, "error": errors[0] if errors else ""}
    batch.write([Record(about, arrays)])


def _stacked(parts: list[Record], name: str) -> NamedRows:
    """One array of all batches. A batch leaves `df` out where it is infinite throughout."""
    return stack(
        NamedRows(about["names"], np.full_like(arrays["estimates"], arrays.get(name, np.inf)))
        for about, arrays in parts
    )


def _pooled(
    estimates: np.ndarray,
    variances: np.ndarray,
    df: np.ndarray,
    fits: np.ndarray,
    first_fit: np.ndarray,
) -> dict[str, np.ndarray]:
    """Pool at once all the replications that have the same number of draws."""
    shape = (len(fits), estimates.shape[1])
    results = {name: np.full(shape, np.nan) for name in ("estimate", "se", "df")}
    for draws in set(fits.tolist()) - {0}:
        alike = fits == draws
        rows = first_fit[alike] + np.arange(draws)[:, None]
        complete = df[rows].min(axis=0)
        pooled = rubin(estimates[rows], variances[rows], complete)
        results["estimate"][alike], results["se"][alike] = pooled.estimate, pooled.se
        results["df"][alike] = interval_df(pooled, draws, complete)
    return results


def _by_draw(estimates: np.ndarray, errors: np.ndarray, draw: np.ndarray) -> dict[str, np.ndarray]:
    """Means over the replications, as arrays of draw x (value, mcse) x parameter."""
    draws = range(draw.max(initial=-1) + 1)
    return {
        name: np.array([column_means(values[draw == k]) for k in draws])
        for name, values in (("draw_mean", estimates), ("draw_mean_se", errors))
    }
