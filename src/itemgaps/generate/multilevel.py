"""Persons in schools who answer items in chapters."""

from functools import lru_cache

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, numbered
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.limits import check_population
from itemgaps.options import Count, NonNegative


def multilevel(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    persons: Count = 120,
    schools: Count = 20,
    items: Count = 50,
    chapters: Count | None = None,
    school_size_spread: NonNegative = 0.0,
    intercept: float = 0.24,
    gender: float = -0.14,
    type: float = 0.5,
    var_person: NonNegative = 0.45,
    var_school: NonNegative = 0.08,
    var_item: NonNegative = 1.24,
    var_chapter: NonNegative = 0.0,
) -> tuple[Dataset, Truth]:
    """Persons in schools answer every item, under an explanatory Rasch model.

    logit P = intercept + gender + type + person + school + item (+ chapter) effect, as in Kadengye
    et al. (2012, eq. 5). Gender and type are 0 or 1 with equal chances, drawn afresh each time.
    School sizes are lognormal with log-SD `school_size_spread`, drawn once a study.
    """
    check_population(persons, items)
    if var_chapter and chapters is None:
        raise InputError("`var_chapter` needs chapters. Set `chapters` to their number.")
    values = {"intercept": intercept, "gender": gender, "type": type}
    values |= {"var_person": var_person, "var_school": var_school, "var_item": var_item}

    weights = study_rng.lognormal(0, school_size_spread, schools)
    school = _groups(persons, weights, "persons", "schools")
    is_girl, is_typed = _coin_flips(rng, persons), _coin_flips(rng, items)
    ability = gender * is_girl + _effects(rng, var_person, numbered(persons))
    ability += _effects(rng, var_school, school)
    easiness = intercept + type * is_typed + _effects(rng, var_item, numbered(items))
    item_table: dict[str, Column] = {"item": numbered(items), "type": is_typed}
    if chapters is not None:
        item_table["chapter"] = chapter = _groups(items, np.ones(chapters), "items", "chapters")
        easiness += _effects(rng, var_chapter, chapter)
        values["var_chapter"] = var_chapter

    odds_against = np.outer(np.exp(-ability), np.exp(-easiness)).ravel()
    score = (rng.random(persons * items) * (1 + odds_against) < 1).astype(np.int8)
    person_table: dict[str, Column] = {
        "person": numbered(persons),
        "school": school,
        "gender": is_girl,
    }
    data = Dataset(*_every_pair(persons, items), score, person_table, item_table)
    return data, Truth(values, ability)


@lru_cache(maxsize=4)
def _every_pair(persons: int, items: int) -> tuple[np.ndarray, np.ndarray]:
    person, item = np.divmod(np.arange(persons * items, dtype=np.int32), np.int32(items))
    return person, item


def _groups(count: int, weights: np.ndarray, members: str, groups: str) -> Factor:
    """Consecutive groups, each with one member and a share of the rest by its weight."""
    spare = count - len(weights)
    if spare < 0:
        raise InputError(
            f"{count} {members} cannot fill {len(weights)} {groups}. "
            f"Raise `{members}` or lower `{groups}`."
        )
    shared_out = np.rint(spare * np.cumsum(weights) / weights.sum())
    sizes = 1 + shared_out
    sizes[1:] -= shared_out[:-1]
    ids = numbered(len(weights))
    return Factor(np.repeat(ids.codes, sizes.astype(int)), ids.levels)


def _coin_flips(rng: np.random.Generator, count: int) -> np.ndarray:
    return (rng.random(count) < 0.5).astype(float)


def _effects(rng: np.random.Generator, variance: float, groups: Factor) -> np.ndarray:
    """A normal effect for each group, given to each of its members."""
    return rng.normal(0, np.sqrt(variance), len(groups.levels))[groups.codes]
