"""The sampling design that a data set's own columns describe."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, is_missing
from itemgaps.data.grouped import blocks
from itemgaps.data.layout import select_columns
from itemgaps.data.sampling import SamplingDesign, replicate_units
from itemgaps.errors import InputError
from itemgaps.limits import check_memory
from itemgaps.options import Sampling
from itemgaps.wording import counted, option, some

MOST_ZONES = 2000
_TOGETHER = 8  # columns that fill a line of the cache

Unread: TypeAlias = Mapping[str, Callable[[], Column]]


def has_weight(data: Dataset, weights: str | None) -> np.ndarray:
    """True for each person whose weight is not empty, as it is by design outside its sample."""
    kept = data.complete_persons([weights] if weights else [])
    if not kept.any():
        raise InputError(f"The weight {weights!r} is empty for every person.")
    return kept


def sampled(data: Dataset, sampling: Sampling, replicates: Unread | None = None) -> Dataset:
    """A copy with the design of the columns that `sampling` names, less the persons without a
    weight. Where it names none, the data keep the design that they have.

    `replicates` reads those weights one at a time, in place of the person table.
    """
    if not any([*sampling.labels, *sampling.numbers]):
        return data
    kept = has_weight(data, sampling.weights)
    everyone, data = data.persons, data.select_persons(kept)
    weights = _weights(data, sampling.weights) if sampling.weights else None
    if sampling.jk_zone:
        design = _jackknife(data, sampling, np.ones(data.n_persons) if weights is None else weights)
    elif sampling.replicates:
        names = select_columns(sampling.replicates, replicates or everyone)
        unread = replicates or {name: partial(everyone.__getitem__, name) for name in names}
        columns = {name: unread[name] for name in names if name != sampling.weights}
        design = _replicated(columns, kept, sampling, weights)
    else:
        design = _clustered(data, sampling, weights)
    return replace(data, sampling=design)


def _clustered(data: Dataset, sampling: Sampling, weights: np.ndarray | None) -> SamplingDesign:
    """Any clusters, which must each lie in one of any strata."""
    inner, outer = (
        select_columns(n or (), data.persons) for n in (sampling.cluster, sampling.strata)
    )
    clusters = _units(data, inner) if inner else None
    strata = _labels(data, outer) if outer else None
    if clusters is not None and outer and _labels(data, [*outer, *inner]).max() > clusters.max():
        both = option("cluster", ",".join(dict.fromkeys([*outer, *inner])))
        raise InputError(
            f"A cluster of {some(inner)} lies in several strata of {some(outer)}. If the ids "
            f"restart in each stratum, use {both}. Otherwise these are not the sample's strata."
        )
    return SamplingDesign(weights, clusters, strata=strata)


def _jackknife(data: Dataset, sampling: Sampling, weights: np.ndarray) -> SamplingDesign:
    """TIMSS's paired jackknife: in one zone at a time, half 1 counts twice and half 0 not at all.

    With `jk_both`, each zone has a second replicate with the halves exchanged.
    """
    zone, half = _units(data, [str(sampling.jk_zone)]), _weights(data, str(sampling.jk_rep))
    if not np.isin(half, (0, 1)).all():
        raise InputError(f"{option('jk_rep', sampling.jk_rep)} must be 0 or 1 for every person.")
    if (zones := zone.max() + 1) > MOST_ZONES:
        raise InputError(f"{sampling.jk_zone} has more than {MOST_ZONES:,} zones, the limit.")
    doubled = [half, 1 - half] if sampling.jk_both else [half]
    _check_fits(len(zone), zones * len(doubled))
    replicates = np.repeat(weights[:, np.newaxis], zones * len(doubled), axis=1)
    for k, members in enumerate(doubled):
        replicates[np.arange(len(zone)), k * zones + zone] *= 2 * members
    return SamplingDesign(weights, 2 * zone + (half == 1), replicates, 1 / len(doubled))


def _check_fits(persons: int, replicates: int) -> None:
    what = f"Holding {replicates:,} replicate weights of {persons:,} persons"
    check_memory(8 * persons * int(replicates), what, "Take a few countries at a time.")


def _replicated(
    columns: Unread, kept: np.ndarray, sampling: Sampling, weights: np.ndarray | None
) -> SamplingDesign:
    names, rows = list(columns), slice(None) if kept.all() else kept
    if len(names) < 2:
        raise InputError(f"{option('replicates')} must name at least two replicate weights.")
    factor = sampling.replicate_factor or 1 / (len(names) * (1 - (sampling.fay or 0)) ** 2)
    _check_fits(count := int(kept.sum()), len(names))
    replicates = np.empty((count, len(names)))
    for k in range(0, len(names), _TOGETHER):
        some_weights = [_checked(columns[name]()[rows], name) for name in names[k : k + _TOGETHER]]
        for block in blocks(count, _TOGETHER * 8):
            replicates[block, k : k + _TOGETHER] = np.transpose(
                [own[block] for own in some_weights]
            )
    return SamplingDesign(weights, replicate_units(replicates, weights), replicates, factor)


def _weights(data: Dataset, name: str) -> np.ndarray:
    return _checked(data.person_column(name), name)


def _checked(values: Column, name: str) -> np.ndarray:
    if isinstance(values, Factor):
        raise InputError(f"The weights {name!r} must be numbers, but hold {some(values.levels)}.")
    if bad := np.count_nonzero(~(np.isfinite(values) & (values >= 0))):
        raise InputError(f"{name!r} is empty or negative for {counted(bad, 'person')}. Correct it.")
    if not values.any():
        raise InputError(f"Every value of {name!r} is 0.")
    return values


def _labels(data: Dataset, names: list[str]) -> np.ndarray:
    """A number from 0 for each combination of the columns' values."""
    label = np.zeros(data.n_persons, dtype=np.intp)
    for name, column in data.background(names).items():
        if empty := np.count_nonzero(is_missing(column)):
            raise InputError(f"{name!r} is empty for {counted(empty, 'person')}. Correct it.")
        values = column.codes if isinstance(column, Factor) else column
        found, codes = np.unique(values, return_inverse=True)
        label = np.unique(label * len(found) + codes, return_inverse=True)[1]
    return label


def _units(data: Dataset, names: list[str]) -> np.ndarray:
    if not (label := _labels(data, names)).any():
        raise InputError(f"{some(names)} has one value only, which gives no standard errors.")
    return label
