"""The ties that a user can ask of a calibration: freed items, and a known population."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.layout import listed, mean_and_sd
from itemgaps.errors import EstimationError, InputError, unknown
from itemgaps.files.given import freed_among
from itemgaps.files.sample import Sample
from itemgaps.models.irt.ties import Fixed, Freed, split_freed
from itemgaps.options import Names, entries
from itemgaps.wording import option, some

Population = str | Sequence[float] | None
_AS_GIVEN = "anchors"


def freed_items(free: Names | Mapping[str, Names], sample: Sample) -> list[Freed]:
    """From ITEM=GROUP, or from a mapping of items to their groups."""
    if isinstance(free, Mapping):
        pairs = [(item, group) for item, groups in free.items() for group in _groups(groups)]
    else:
        pairs = [pair for entry in entries(free) for pair in _pairs(entry)]
    return [_freed(item, group, sample) for item, group in dict.fromkeys(pairs)]


def _freed(item: str, group: str, sample: Sample) -> Freed:
    data, groups, names = sample.data, sample.groups, sample.data.item_names.tolist()
    if groups is None:
        raise InputError(f"{option('free')} frees an item in a group. Give {option('group')} too.")
    for kind, name, known in ("item", item, names), ("group", group, groups.levels):
        if name not in known:
            raise unknown(kind, name, known)
    takers = data.person[(data.item == names.index(item)) & data.observed]
    if groups.levels.index(group) not in groups.codes[takers]:
        raise InputError(f"Nobody in the group {group} answered {item}, so it cannot be freed.")
    return Freed(item, group)


def with_freed_items(data: Dataset, sample: Sample) -> Dataset:
    """The data of the sample's persons, with each given item that was freed in a group as one more
    item. A person without a group has no known curve for it, so that answer is left out."""
    pairs, groups = freed_among(sample.given, data), sample.groups
    if not pairs:
        return data
    record = sample.given.record if sample.given else None
    recorded = {group for _, group in pairs} | {*(record.groups if record else ())}
    if groups is None or recorded.isdisjoint(groups.levels):
        item, group = pairs[0]
        raise InputError(
            f"The given items have {item}[{group}], as {item} was freed in that group. Name the "
            f"column of the groups {some(sorted(recorded))} with {option('group')}, or leave "
            f"{item} out with {option('items')}."
        )
    freed = np.isin(data.item_names, [item for item, _ in pairs])
    known = data.select(~freed[data.item] | (groups.codes >= 0)[data.person])
    ties = [Freed(item, group) for item, group in pairs if group in groups.levels]
    return split_freed(known, groups, ties)[0]


def _groups(groups: object) -> list[str]:
    return [str(group) for group in np.atleast_1d(np.array(groups, dtype=object))]


def _pairs(entry: str) -> Iterator[tuple[str, str]]:
    """A comma separates two pairs, or is part of a name such as "Korea, Republic of"."""
    parts = listed(entry)
    for part in parts if all("=" in part for part in parts) else [entry]:
        item, _, group = (side.strip() for side in part.partition("="))
        if not (item and group):
            raise InputError(f"Write {option('free', part)} as ITEM=GROUP.")
        yield item, group


def fixed_population(population: Population, sample: Sample) -> list[Fixed]:
    """The ties that hold ability at MEAN,SD, or at the population that the anchors record."""
    if population is None:
        return []
    known, name = sample.known_items, option("population")
    if not (known and sample.given):
        raise InputError(f"{name} is for scoring with known items. Give {option('anchors')} too.")
    if sample.groups or sample.variables:
        raise InputError(f"{name} is one for all persons. Leave out groups and covariates.")
    if population != _AS_GIVEN:
        if len(known.scales) > 1:
            raise InputError(f"With several scales, give {option('population', _AS_GIVEN)}.")
        mean, sd = _mean_and_sd(population)
        return [Fixed("mean", mean), Fixed("variance", sd**2)]
    if not sample.given.has_population:
        raise InputError(f"The anchors record no mean and variance. {_name_the_population()}")
    sds = np.sqrt(np.diag(known.covariance))
    ties = [Fixed("correlation", known.correlations)] if len(sds) > 1 else []
    for scale, mean, sd in zip(known.scales, known.means, sds, strict=True):
        ties += [Fixed("mean", mean, scale=scale), Fixed("variance", sd**2, scale=scale)]
    return ties


def _mean_and_sd(population: Population) -> tuple[float, float]:
    if (found := mean_and_sd(population)) is None:
        raise InputError(
            f"{option('population')} takes a mean and a positive SD, such as 0,1, or the word "
            f"{_AS_GIVEN}."
        )
    return found


def _name_the_population() -> str:
    return (
        "Give the mean and SD of ability that the items were calibrated with: "
        f"{option('population', '0,1')} if that was the standard normal."
    )


@contextmanager
def offering_a_population(sample: Sample, population: Population) -> Iterator[None]:
    """Where all items are known, only the population can lack an estimate. Offer to fix it."""
    try:
        yield
    except EstimationError as error:
        known, given = sample.known_items, sample.given
        alike = not (sample.groups or sample.variables) and population is None
        if not (alike and given and known and np.isin(known.names, given.parameters.names).all()):
            raise
        recorded = f"Use that of the anchors' calibration: {option('population', _AS_GIVEN)}."
        remedy = recorded if given.has_population else _name_the_population()
        raise EstimationError(
            f"{error} To score these persons all the same, fix the population. {remedy}"
        ) from error
