"""A method's estimates of persons, scored against a truth that the method never sees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Column, Dataset, plain
from itemgaps.data.estimates import Estimates, Summarised
from itemgaps.inference.measures import Replications
from itemgaps.inference.recovery import over_units
from itemgaps.inference.rubin import rubin

SEPARATOR = ":"
"""Stands between what was estimated and its statistic, as in `ability:rmse`."""


def for_everyone(found: Estimates, analysed: Dataset, everyone: Column) -> Estimates:
    """Copies of the persons' estimates, with a place for each of the ids `everyone`.

    Those whom the method dropped before the data were `analysed` have NaN.
    """
    if not found.persons:
        return found
    ids, all_ids = plain(analysed.persons[analysed.person_id]), plain(everyone)
    order = np.argsort(all_ids)
    rows = order[np.searchsorted(all_ids, ids, sorter=order).clip(max=len(order) - 1)]

    def placed(name: str, values: np.ndarray) -> np.ndarray:
        if np.shape(values) != ids.shape or not np.array_equal(all_ids[rows], ids):
            raise ValueError(
                f"The estimates of {name} need one value for each of the {len(ids)} persons, who "
                "must keep their ids. Give NaN to a person without one."
            )
        whole = np.full(len(all_ids), np.nan)
        whole[rows] = values
        return whole

    unknown = np.full(len(ids), np.nan)
    variances = {name: found.person_variances.get(name, unknown) for name in found.persons}
    return replace(
        found,
        persons={name: placed(name, values) for name, values in found.persons.items()},
        person_variances={name: placed(name, values) for name, values in variances.items()},
    )


def scored(draws: Sequence[Estimates], truths: Mapping[str, np.ndarray]) -> list[Estimates]:
    """The draws of a replication, each with the statistics of the pooled persons in their place."""
    statistics: dict[str, float] = {}
    for name in draws[0].persons:
        if name not in truths:
            continue
        estimates = [draw.persons[name] for draw in draws]
        pooled = rubin(estimates, [draw.person_variances[name] for draw in draws])
        found = Replications(pooled.estimate[None], pooled.se[None], pooled.df[None])
        for statistic, [value] in over_units(found, truths[name][None]).items():
            statistics[f"{name}{SEPARATOR}{statistic}"] = value
    if draws[0].persons and not (statistics or draws[0].names):
        raise ValueError(
            f"The population has no true values of {', '.join(draws[0].persons)} for its persons. "
            f"It has: {', '.join(truths) or 'none'}."
        )
    return [_with_statistics(draw, statistics) if draw.persons else draw for draw in draws]


def _with_statistics(draw: Estimates, statistics: Mapping[str, float]) -> Estimates:
    count = len(statistics)
    kinds: tuple[Summarised, ...] = ("person",) * count
    return replace(
        draw,
        names=(*draw.names, *statistics),
        estimates=np.append(draw.estimates, list(statistics.values())),
        variances=np.append(draw.variances, np.full(count, np.nan)),
        kinds=draw.kinds + kinds,
        df=None if draw.df is None else np.append(draw.df, np.full(count, np.inf)),
        persons={},
        person_variances={},
    )
