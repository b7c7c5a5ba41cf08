"""Subgroup statistics of a drawn ability."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemgaps.analyse.survey.estimator import Statistics
from itemgaps.analyse.survey.groups import Groups
from itemgaps.analyse.survey.regression import linear
from itemgaps.data.dataset import ABILITY, Dataset, Factor
from itemgaps.data.estimates import Estimates, Kind
from itemgaps.data.layout import select_columns
from itemgaps.data.sampled import sampled
from itemgaps.errors import InputError
from itemgaps.models.model import Model
from itemgaps.options import Sampling, takes


class _Row(NamedTuple):
    name: str
    kind: Kind
    estimate: float
    variance: float = np.nan
    df: float = np.inf


@takes(sampling=Sampling)
def subgroups(
    data: Dataset, model: Model, *, variables: list[str] | None = None, sampling: Sampling
) -> Estimates:
    """Size, mean and SD of ability in each subgroup, and the difference between subgroups.

    A categorical variable gives these for each level and for its missing group, and the last
    level's mean less the first's. A continuous one gives the slope of ability on it. Persons
    whose ability is NaN are left out. The variances follow the columns of the sampling design
    that the options name, or else the population's own design.
    """
    if not isinstance(data.persons.get(ABILITY), np.ndarray):
        raise InputError(
            f"Subgroup statistics need the person column {ABILITY!r}. "
            "Use a method that draws plausible values, such as joint_conditioning."
        )
    if variables is None:
        of_design = select_columns([*sampling.labels, *sampling.numbers], data.persons)
        variables = [name for name in data.background_names if name not in of_design]
    data = with_outcome(sampled(data.without_responses(), sampling), ABILITY)
    everyone = Groups.everyone(data.n_persons, data.sampling)
    ability = np.asarray(data.persons[ABILITY])
    rows = list(_groups(["overall"], everyone, *everyone.means_and_sds(ability)))
    for name, column in data.background(variables).items():
        rows += _levels(data, name, column) if isinstance(column, Factor) else [_slope(data, name)]
    names, kinds, estimates, variances, df = zip(*rows, strict=True)
    complete_df = None if data.sampling.independent else np.array(df)
    return Estimates(names, np.array(estimates), np.array(variances), kinds=kinds, df=complete_df)


def with_outcome(data: Dataset, outcome: str) -> Dataset:
    """The persons who have the outcome, and a weight above 0."""
    known = data.complete_persons([outcome])
    if data.sampling.weights is not None:
        known &= data.sampling.weights > 0
    return data.select_persons(known)


def _groups(
    labels: list[str], groups: Groups, means: Statistics, sds: np.ndarray
) -> Iterator[_Row]:
    for k, label in enumerate(labels):
        yield _Row(f"n[{label}]", "size", groups.n[k])
        yield _Row(f"mean[{label}]", "mean", *(part[k] for part in means))
        yield _Row(f"sd[{label}]", "sd", sds[k])


def _levels(data: Dataset, name: str, column: Factor) -> Iterator[_Row]:
    groups, ability = Groups.of(column, data.sampling), np.asarray(data.persons[ABILITY])
    means, sds = groups.means_and_sds(ability)
    labels = [f"{name}={level}" for level in (*column.levels, "missing")]
    yield from _groups(labels, groups, means, sds)
    ends = groups.differences(ability, np.array([[len(column.levels) - 1], [0]]), means)
    yield _Row(f"difference[{name}]", "difference", *(part[0] for part in ends))


def _slope(data: Dataset, name: str) -> _Row:
    """Least squares on the persons who have the variable."""
    data = data.select_persons(data.complete_persons([name]))
    values, ability = np.asarray(data.persons[name]), np.asarray(data.persons[ABILITY])
    if len(values) < 3 or not np.ptp(values):
        return _Row(f"slope[{name}]", "coefficient", np.nan)
    line = linear(ability, np.column_stack([np.ones(len(values)), values]), data.sampling)
    return _Row(f"slope[{name}]", "coefficient", *(part[1] for part in line))
