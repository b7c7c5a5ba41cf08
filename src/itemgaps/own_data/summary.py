"""Means, differences and a regression in each draw, pooled over the draws."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from itemgaps.analyse.linear_regression import least_squares
from itemgaps.analyse.subgroups import subgroup_means, with_outcome
from itemgaps.analyse.survey import Statistics
from itemgaps.data.dataset import Dataset, Factor
from itemgaps.errors import InputError
from itemgaps.files.draws import Draw
from itemgaps.formula.coding import as_factor
from itemgaps.formula.parse import Formula
from itemgaps.inference.wald import pooled_wald
from itemgaps.wording import counted, option, some

MOST_GROUPS = 5000

Rows: TypeAlias = dict[str, np.ndarray]
"""A table of one draw: the columns `estimate`, `variance` and `df` beside its labels."""

_Table = TypeVar("_Table", Rows, pd.DataFrame)


class Tables(NamedTuple, Generic[_Table]):
    """What is reported, of one draw or pooled."""

    means: _Table
    differences: _Table
    regression: _Table
    notes: list[str]


def analyse_draw(draw: Draw, formula: Formula | None) -> Tables[Rows]:
    """The overall mean, the means of the draw's groups, and the regression."""
    data = with_outcome(draw.grouped, draw.outcome)
    if not data.n_persons:
        raise InputError(f"{draw.outcome!r} has no values.")
    notes = list(draw.notes)
    if lacking := draw.grouped.n_persons - data.n_persons:
        notes.append(f"Left out {counted(lacking, 'row')}: no outcome, or a weight of 0.")
    everyone = Factor(np.zeros(data.n_persons, dtype=np.intp), ("all",))
    parts = [_subgroups(data, draw.outcome, "overall", everyone, 0.0)]
    for name, rate in draw.missing_rates.items():
        parts.append(_subgroups(data, draw.outcome, name, as_factor(data.persons[name]), rate))
    means, differences = map(_stacked, zip(*parts, strict=True))
    if formula is None:
        return Tables(means, differences, {}, notes)
    coded, fitted = least_squares(draw.modelled, formula)
    if lacking := data.n_persons - int(coded.used.sum()):
        notes.append(f"The regression leaves out {counted(lacking, 'row')} with a gap.")
    if coded.aliased:
        notes.append(f"Dropped as aliased: {some(coded.aliased)}.")
    return Tables(means, differences, _rows(fitted, term=coded.names, n=coded.used.sum()), notes)


def _subgroups(
    data: Dataset, outcome: str, name: str, groups: Factor, missing_rate: float
) -> tuple[Rows, Rows]:
    """The means of a variable's levels, and their differences from the first level's."""
    if len(groups.levels) > MOST_GROUPS:
        raise InputError(
            f"{name!r} has {len(groups.levels):,} values; the limit is {MOST_GROUPS:,} groups. "
            f"For a continuous variable use {option('formula')}."
        )
    found, levels = subgroup_means(data, outcome, groups), [*groups.levels, "(missing)"]
    first, *others = occurring = np.flatnonzero(found.n).tolist()
    labels = {"variable": name, "level": np.array(levels, dtype=object)}
    means = _rows(found.means, **labels, n=found.n, sd=found.sd, missing_rate=missing_rate)
    differences = _rows(
        found.differences(first), **labels, reference=levels[first], missing_rate=missing_rate
    )
    compared = [k for k in others if k < len(groups.levels)]
    return _taken(means, occurring), _taken(differences, compared)


def _rows(statistics: Statistics, **labels: Any) -> Rows:
    estimate, variance, df = statistics
    columns = {**labels, "estimate": estimate, "variance": variance, "df": df}
    return {name: np.broadcast_to(values, estimate.shape) for name, values in columns.items()}


def _taken(rows: Rows, places: list[int]) -> Rows:
    return {name: values[places] for name, values in rows.items()}


def _stacked(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def pooled(draws: Sequence[Tables[Rows]], first_only: bool) -> Tables[pd.DataFrame]:
    """Rubin's rules on every row. `first_only` takes the first draw's sampling variances."""
    means = _pooled([draw.means for draw in draws], first_only).drop(columns=["t", "p"])
    differences = _pooled([draw.differences for draw in draws], first_only)
    regression = _pooled([draw.regression for draw in draws], first_only)
    notes = list(draws[0].notes)
    if means["se"].isna().any():
        notes.append("A group with one person, or in one cluster or replicate, has no SE.")
    return Tables(means, differences, regression, notes)


def _pooled(draws: Sequence[Rows], first_only: bool) -> pd.DataFrame:
    """Tables with the same rows as one. Their other numbers, such as sizes, are averaged."""
    first = draws[0]
    labels = {name: values for name, values in first.items() if values.dtype.kind not in "iuf"}
    if not all(np.array_equal(draw[name], labels[name]) for draw in draws for name in labels):
        raise InputError("The draws differ in their groups or terms. Merge the rarest categories.")
    if not len(first.get("estimate", ())):
        return pd.DataFrame()
    numbers = {n: np.array([draw[n] for draw in draws]) for n in first if n not in labels}
    estimates, variances, df = (numbers.pop(name) for name in ("estimate", "variance", "df"))
    tests = pooled_wald(estimates, variances[:1] if first_only else variances, df.mean(axis=0))
    others = {name: _averaged(values) for name, values in numbers.items()}
    return pd.DataFrame({**labels, **tests, **others})


def _averaged(values: np.ndarray) -> np.ndarray:
    """The mean over the draws, in which counts that they share stay whole numbers."""
    return values[0] if (values == values[0]).all() else values.mean(axis=0)
