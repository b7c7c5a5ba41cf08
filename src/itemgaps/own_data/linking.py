"""Who was given which items: the variables that decide that, and the groups that no item links.

A calibration takes all who were given an item for a sample of one population. Where the school
year decides the booklet they are not, and the difference between the years would pass into the
items (Eggen and Verhelst, 2011). So the year belongs in the model. The route through a multistage
test does not: it follows from answers that the likelihood already holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, Table
from itemgaps.data.layout import select_columns
from itemgaps.data.residuals import item_means
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.cells import crossed
from itemgaps.files.guess.categories import without_codes
from itemgaps.files.guess.derived import Evidence, derived_columns
from itemgaps.files.guess.names import BOOKLET, COUNTRY, GROUP, MOST_VALUES, ROUTE, YEAR
from itemgaps.files.guess.unusable import unusable_columns
from itemgaps.files.linked_sets import LinkedSets
from itemgaps.files.sample import Sample
from itemgaps.formula.coding import as_factor
from itemgaps.models.irt.calibration import calibrate
from itemgaps.options import entries
from itemgaps.own_data.exposure import (
    FEWEST_PERSONS,
    MOST_LEVELS,
    Exposure,
    categories_of,
    levels_of,
    merged_by_items,
)
from itemgaps.wording import option, some

_MOST_PERSONS, _FIRST_LOOK = 5000, 500
_BEYOND_CHANCE = 5.0  # of a log-likelihood less its parameters
_MISFIT = 1.1  # what the Rasch model may miss of a variable's link with the scores


@dataclass(frozen=True, eq=False)
class Linking:
    """The variables `deciding` the booklet, for the persons of the sample's data.

    The `routes` follow from the answers. `sets` is there if the items fall apart, and `parting`
    then has the file's variable that tells best whose items are whose, if there is one.
    """

    deciding: Table = field(default_factory=dict)
    routes: tuple[str, ...] = ()
    sets: LinkedSets | None = None
    parting: Table = field(default_factory=dict)

    def unlinked(self, variables: Table) -> dict[str, list[list[str]]]:
        """Those of the `variables` between whose groups no item links, with the groups' sets."""
        if self.sets is None:
            return {}
        factors = {name: categories_of(column) for name, column in variables.items()}
        found = {name: self.sets.apart(groups) for name, groups in factors.items() if groups}
        return {name: sets for name, sets in found.items() if sets}

    def notes(self, variables: Table) -> Iterator[str]:
        """What was done about the design, for an analysis of these `variables`."""
        if self.deciding:
            yield f"The booklet depends on {some(list(self.deciding))}, so the model has that too."
        if self.routes:
            yield (
                f"Not in the model: {some(self.routes)}, which follows from the answers, as the "
                f"route through a multistage test does. If it does not, name it in {option('use')}."
            )
        unlinked = self.unlinked({**self.parting, **variables})
        for name in sorted(unlinked, key=lambda name: sum(map(len, unlinked[name])))[:1]:
            first, *others = (some(levels, 4) for levels in unlinked[name])
            yield (
                f"No item links {name} {first} with {name} {some(others, 4)}, so a difference in "
                "ability cannot be told from one in the items' difficulty. None is reported for "
                f"{some(list(unlinked))}. Do not compare their scores: that needs common items, "
                "or items with known parameters."
            )
        if self.sets and not unlinked:
            yield (
                "The items fall into sets that no person connects. Those who took each set are "
                "taken to be equally able, which holds only if the sets were handed out at random."
            )


_FOUND: WeakKeyDictionary[Sample, Linking] = WeakKeyDictionary()


def linking(sample: Sample) -> Linking:
    """What the sample's design means for its analysis."""
    if sample not in _FOUND:
        data = sample.everyone
        all_given = len(data.score) == data.n_persons * data.n_items
        _FOUND[sample] = Linking() if all_given else _find(sample)
    return _FOUND[sample]


def _find(sample: Sample) -> Linking:
    """Most files have nothing to find, which a part of their persons shows."""
    data, known = sample.everyone.select_persons(sample.kept), _known_sets(sample)
    rows = _drawn(data.n_persons, _MOST_PERSONS)
    sets = LinkedSets.of(_of_persons(data, rows[_drawn(len(rows), _FIRST_LOOK)]), known)
    sets = sets if sets.are_one else LinkedSets.of(data, known)
    suspects = dict(_suspects(sample, np.flatnonzero(sample.kept)[rows]))
    if not ((suspects or sets.persons) and sample.loaded.has_design):
        return Linking()
    screened, candidates = _of_persons(data, rows), _usable(sample, suspects)
    cells = sets.cells(np.zeros(data.n_persons, dtype=np.intp))[rows]
    deciding, routes = _judged(sample, candidates, screened, rows, cells)
    found = Linking(deciding, routes, sets if sets.persons else None)
    parting = list(found.unlinked(candidates))[:1]
    for name in parting:
        _check_scales_alike(name, levels_of(candidates[name][rows]), screened, known)
    return replace(found, parting={name: candidates[name] for name in parting})


def _check_scales_alike(name: str, levels: np.ndarray, data: Dataset, known: np.ndarray) -> None:
    """Refuse a variable that one scale needs in the model and another cannot have there."""
    if data.scale is None or len(data.scale.levels) == 1:
        return
    groups = Factor(levels, tuple(map(str, range(levels.max() + 1))))
    for k, scale in enumerate(data.scale.levels):
        own = data.select(data.scale.codes[data.item] == k)
        linked = not LinkedSets.of(own, known).apart(groups)
        if linked and _role(own, levels, np.zeros_like(levels)) == "background":
            raise InputError(
                f"The booklet depends on {name}, whose groups have common items on {scale} but "
                "not on all scales. One model cannot compare them on some scales alone: analyse "
                f"{scale} by itself, and the scales without common items apart from it."
            )


def _drawn(count: int, most: int) -> np.ndarray:
    """The rows of at most so many persons. Every n-th would follow a rotation of booklets, so they
    are drawn, but always alike."""
    return np.flatnonzero(np.random.default_rng(0).permutation(count) < most)


def _of_persons(data: Dataset, rows: np.ndarray) -> Dataset:
    """The responses of these persons, without their columns."""
    person = np.repeat(np.arange(len(rows), dtype=np.int32), np.diff(data.starts)[rows])
    own, sampling = data.select(data.responses_of(rows)), data.sampling[rows]
    return replace(own, person=person, persons={"": rows}, not_asked={}, sampling=sampling)


def _judged(
    sample: Sample, candidates: Table, screened: Dataset, rows: np.ndarray, cells: np.ndarray
) -> tuple[Table, tuple[str, ...]]:
    """The variables that decide the booklet, each beyond those before it; and the routes."""
    deciding, routes = {}, []
    for name, column in candidates.items():
        levels = levels_of(column[rows])
        role = _role(screened, levels, cells)
        if role == "route" and not (name in _said(sample, "use") or _comes_first(name)):
            routes.append(name)
        elif role and _belongs(sample, name, role):
            deciding[name], cells = categories_of(column) or column, crossed(cells, levels)
    return deciding, tuple(routes)


def _known_sets(sample: Sample) -> np.ndarray:
    """For each of the file's items, 0 unless it is given, and else its set in that calibration."""
    names = sample.everyone.item_names
    if sample.given is None:
        return np.zeros(len(names), dtype=np.intp)
    recorded = sample.given.record.linked_sets if sample.given.record else {}
    known = sample.given.parameters.for_names(names).top_scores > 0
    return known * np.array([recorded.get(name, 1) for name in names.tolist()])


def _suspects(sample: Sample, rows: np.ndarray) -> Iterator[tuple[str, Column]]:
    """The columns that go with the items given to the persons in these `rows`. The booklet does so
    as a matter of course."""
    levels = np.full(sample.everyone.n_persons, -1)
    columns, used = sample.everyone.persons, _used(sample)
    for name, covariate in sample.loaded.person_covariates():
        if name == sample.measuring.weights or (_is_booklet(name) and name not in used):
            continue
        column = columns[name] if name in used else without_codes(covariate).values
        if _are_classes(name, column):
            column = merged_by_items(sample.everyone, as_factor(column)) or column
        levels[rows] = levels_of(column[rows])
        exposure = Exposure.of(sample.everyone, levels)
        if exposure and exposure.is_decided:
            yield name, column


def _are_classes(name: str, column: Column) -> bool:
    """Whether a column has groups too many or too small to be judged one by one."""
    if not (isinstance(column, Factor) or GROUP.fullmatch(name)):
        return False
    count = len(as_factor(column).levels)
    return count > max(MOST_VALUES, min(MOST_LEVELS, len(column) / (2 * FEWEST_PERSONS)))


def _is_booklet(name: str) -> bool:
    return bool(BOOKLET.fullmatch(name) or ROUTE.fullmatch(name))


def _comes_first(name: str) -> bool:
    """Whether a column is named as something that is settled before any test."""
    return bool(YEAR.fullmatch(name) or COUNTRY.fullmatch(name))


def _said(sample: Sample, name: Literal["use", "leave_out"]) -> list[str]:
    return select_columns(getattr(sample.loaded.layout, name), sample.loaded.tables.available)


def _used(sample: Sample) -> set[str]:
    """The columns that were named, or already found usable."""
    return {*entries(sample.variables, sample.others, sample.measuring.group)}


def _is_named(sample: Sample, name: str) -> bool:
    return name in sample.variables or name == sample.measuring.group


def _usable(sample: Sample, suspects: Table) -> Table:
    """The background variables among them: the group first, and then the coarsest."""
    loaded, names = sample.loaded, list(suspects)
    sure, left_out = {*_said(sample, "use"), *_used(sample)}, _said(sample, "leave_out")
    if unnamed := {name: suspects[name] for name in names if name not in sure}:
        left_out += unusable_columns(loaded, unnamed)
        left_out += derived_columns(unnamed, Evidence.of(loaded), loaded.roles.source.titles)

    def rank(name: str) -> tuple[bool, float]:
        groups = categories_of(suspects[name])
        return name != sample.measuring.group, len(groups.levels) if groups else np.inf

    return {n: suspects[n][sample.kept] for n in sorted(names, key=rank) if n not in left_out}


def _belongs(sample: Sample, name: str, role: str) -> bool:
    """Whether the model needs a variable that decides the booklet and is no route.

    One whose groups show no difference may be a random booklet under another name.
    """
    expected = _is_named(sample, name) or _comes_first(name)
    return not _is_booklet(name) and (role != "random" or expected)


def _role(
    data: Dataset, levels: np.ndarray, cells: np.ndarray
) -> Literal["route", "background", "random"] | None:
    """What a variable is, judged in the largest of the `cells` in which it decides the booklet.

    Two accounts of the levels and scores compete. Either the levels differ in ability, which the
    scores then show; or all are of one population, and the total on the shared items sets the
    level. Each account's gain in log-likelihood is over levels that are independent of the scores.
    """
    sizes = np.bincount(cells)
    for cell in np.argsort(-sizes)[: np.count_nonzero(sizes >= 2 * FEWEST_PERSONS)]:
        exposure = Exposure.of(data, np.where(cells == cell, levels, -1))
        if exposure and exposure.is_decided:
            exposure, shared = exposure.with_shared_items()
            exposure = replace(exposure, data=_dichotomised(exposure.data))
            by_means, by_ability = _told_by_ability(exposure)
            if exposure.told_by_scores(shared) > _MISFIT * max(by_ability, 0) + _BEYOND_CHANCE:
                return "route"
            return "background" if by_means > _BEYOND_CHANCE else "random"
    return None


def _dichotomised(data: Dataset) -> Dataset:
    """Each score as above its item's mean or not."""
    means = item_means(data)
    score = np.where(data.observed, data.score > means[data.item], data.score)
    return replace(data, score=score.astype(np.int8), categories=None, scale=None)


def _told_by_ability(exposure: Exposure) -> tuple[float, float]:
    """What the levels' means add to the Rasch model's fit, by half the AIC; and with variances."""
    data = exposure.data
    levels = Factor(exposure.levels, tuple(map(str, range(len(exposure.given)))))
    try:
        pooled = calibrate(data, "rasch").aic
        by_means = pooled - calibrate(data, "rasch", covariates={"level": levels}).aic
        return by_means / 2, (pooled - calibrate(data, "rasch", groups=levels).aic) / 2
    except EstimationError:
        return 0.0, 0.0
