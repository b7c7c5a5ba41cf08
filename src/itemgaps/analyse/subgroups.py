"""Subgroup statistics of a drawn ability."""

import numpy as np

from itemgaps.data.dataset import ABILITY, Dataset, Factor
from itemgaps.data.estimates import Estimates
from itemgaps.errors import InputError
from itemgaps.models.model import Model

Row = tuple[str, float, float]
"""A name, an estimate and its sampling variance."""


def subgroups(data: Dataset, model: Model, *, variables: list[str] | None = None) -> Estimates:
    """Size, mean and SD of ability in each subgroup, and the difference between subgroups.

    A categorical variable gives these for each level and for its missing group, and the last
    level's mean less the first's. A continuous one gives the slope of ability on it. Persons
    whose ability is NaN are left out.
    """
    ability = data.persons.get(ABILITY)
    if not isinstance(ability, np.ndarray):
        raise InputError(
            f"Subgroup statistics need the person column {ABILITY!r}. "
            "Use a method that draws plausible values, such as joint_conditioning."
        )
    unknown = np.isnan(ability)
    keep = ~unknown if unknown.any() else slice(None)
    ability = ability[keep]
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = _groups(["overall"], np.zeros(len(ability), dtype=np.intp), ability)
        for name in data.background_names if variables is None else variables:
            column = data.person_column(name)[keep]
            if isinstance(column, Factor):
                rows += _levels(name, column, ability)
            else:
                rows.append(_slope(name, column, ability))
    names, estimates, variances = zip(*rows, strict=True)
    return Estimates(names, np.array(estimates), np.array(variances))


def _groups(labels: list[str], group: np.ndarray, ability: np.ndarray) -> list[Row]:
    """Three rows a group: n, mean and SD."""
    size = np.bincount(group, minlength=len(labels))
    mean = np.bincount(group, ability, len(labels)) / size
    squares = np.bincount(group, (ability - mean[group]) ** 2, len(labels))
    variance = np.where(size > 1, squares / (size - 1), np.nan)
    rows: list[Row] = []
    for label, n, m, v in zip(labels, size, mean, variance, strict=True):
        rows += [(f"n[{label}]", n, np.nan), (f"mean[{label}]", m, v / n)]
        rows.append((f"sd[{label}]", np.sqrt(v), np.nan))
    return rows


def _levels(name: str, column: Factor, ability: np.ndarray) -> list[Row]:
    count = len(column.levels)
    labels = [f"{name}={level}" for level in (*column.levels, "missing")]
    rows = _groups(labels, np.where(column.codes < 0, np.intp(count), column.codes), ability)
    (_, first, first_variance), (_, last, last_variance) = rows[1], rows[3 * count - 2]
    return [*rows, (f"difference[{name}]", last - first, last_variance + first_variance)]


def _slope(name: str, column: np.ndarray, ability: np.ndarray) -> Row:
    """Least squares on the persons who have the variable."""
    known = ~np.isnan(column)
    if known.sum() < 3:
        return f"slope[{name}]", np.nan, np.nan
    x, y = column[known] - column[known].mean(), ability[known] - ability[known].mean()
    slope = x @ y / (x @ x)
    return f"slope[{name}]", slope, np.sum((y - slope * x) ** 2) / (len(x) - 2) / (x @ x)
