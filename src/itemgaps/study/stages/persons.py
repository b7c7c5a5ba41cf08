"""A method's estimates of persons, scored against a truth that the method never sees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.data.estimates import Estimates, Summarised
from itemgaps.inference.measures import Replications
from itemgaps.inference.recovery import over_units
from itemgaps.inference.rubin import rubin

SEPARATOR = ":"
"""Stands between what was estimated and its statistic, as in `ability:rmse`."""


def rows_among(data: Dataset, everyone: Dataset) -> np.ndarray:
    """Each person's row among `everyone`, by id; -1 for a stranger."""
    own, known = (part.persons[part.person_id] for part in (data, everyone))
    if own is known or _ids(own) == _ids(known):
        return np.arange(data.n_persons)
    row = {name: k for k, name in enumerate(_ids(known))}
    if len(row) < everyone.n_persons:
        raise ValueError(
            f"The column {everyone.person_id!r} is taken as the persons' id, but its values "
            "repeat. Give the population's person table an id as its first column."
        )
    return np.array([row.get(name, -1) for name in _ids(own)], dtype=np.intp)


def _ids(column: Column) -> list[str | float]:
    if isinstance(column, Factor):
        return [column.levels[code] for code in column.codes.tolist()]
    return column.tolist()


def by_label(values: Any, labels: Sequence[Any]) -> Any:
    """A pandas Series that has just these labels, in their order. Other values stay as they are."""
    labelled = hasattr(values, "reindex") and set(values.index) == set(labels)
    return values.reindex(labels) if labelled else values


def _by_person(values: Any, data: Dataset) -> Any:
    """A Series may have been sorted. Its labels are ids, or the rows of `Dataset.to_wide`."""
    if not hasattr(values, "reindex"):
        return values
    by_row = values.index.name != data.person_id and set(values.index) == {*range(data.n_persons)}
    return values.sort_index() if by_row else by_label(values, _ids(data.persons[data.person_id]))


def for_everyone(found: Estimates, analysed: Dataset, everyone: Dataset) -> Estimates:
    """Copies of the persons' estimates, with a place for each of `everyone`.

    Those whom the method dropped before the data were `analysed` have NaN.
    """
    if not found.persons:
        return found
    rows = rows_among(analysed, everyone)

    def placed(name: str, values: np.ndarray) -> np.ndarray:
        if np.shape(values) != rows.shape or rows.min(initial=0) < 0:
            raise ValueError(
                f"The estimates of {name} need one value for each of the {len(rows)} persons, who "
                "must keep their ids. Give NaN to a person without one."
            )
        whole = np.full(everyone.n_persons, np.nan)
        whole[rows] = _by_person(values, analysed)
        return whole

    unknown = np.full(len(rows), np.nan)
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
    kind: Summarised = "person"
    return replace(
        draw,
        names=(*draw.names, *statistics),
        estimates=np.append(draw.estimates, list(statistics.values())),
        variances=np.append(draw.variances, np.full(count, np.nan)),
        kinds=draw.kinds + (kind,) * count,
        df=None if draw.df is None else np.append(draw.df, np.full(count, np.inf)),
        persons={},
        person_variances={},
    )
