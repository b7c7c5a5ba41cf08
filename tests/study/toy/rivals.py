"""Estimators of items and persons, whose errors are known in closed form."""

import numpy as np
import pandas as pd

from itemgaps import Dataset, Estimates, Truth
from itemgaps.data.dataset import numbered

CHANCES = np.array([0.2, 0.4, 0.6, 0.8])


def items(rng, study_rng, *, anew: bool = False):
    chances = rng.permutation(CHANCES) if anew else CHANCES
    person, item = np.divmod(np.arange(50 * 4), 4)
    score = rng.random(len(item)) < chances[item]
    data = Dataset(person, item, score, {"person": numbered(50)}, {"item": numbered(4)})
    values = {f"p[{k}]": chance for k, chance in enumerate(chances, 1)}
    return data, Truth(values, persons={"total": data.sum_scores()})


def shares(data, model, *, shrunk: float = 0.0):
    seen = data.select(data.observed)
    counts = np.bincount(seen.item)
    p = np.bincount(seen.item, seen.score) / counts
    names = [f"p[{name}]" for name in data.item_names]
    totals = {"total": data.sum_scores()}
    return Estimates(names, p + shrunk * (0.5 - p), p * (1 - p) / counts, persons=totals)


def one_too_many(data, model, rng):
    assert list(data.persons) == ["person"]
    variances = {"total": np.ones(data.n_persons)}
    return Estimates(persons={"total": data.sum_scores() + 1}, person_variances=variances)


def either_side(data, model, rng):
    for error in (-1, 1):
        yield Estimates(persons={"total": data.sum_scores() + error})


def every_other(data, model, rng):
    yield data.select_persons(np.arange(data.n_persons) % 2 == 1)


def difficulties(data, model):
    names = [f"b[{name}]" for name in model.items.names]
    return Estimates(names, model.items.b[:, 0], np.full(len(names), np.nan))


def dropping_out(data, truth, rng):
    return data.select_persons(rng.random(data.n_persons) < 0.7)


def shuffled(data, model, rng):
    """The same as `shares`, in other orders."""
    found, order = shares(data, model), [3, 0, 2, 1]
    names = [found.names[k] for k in order]
    estimates = pd.Series(found.estimates, found.names)
    totals = {"total": data.to_wide()[data.item_names].sum(axis=1).sort_values()}
    return Estimates(names, estimates, found.variances[order], persons=totals)


def by_id(data, model, rng):
    totals = data.to_wide().set_index("person").sum(axis=1)
    return Estimates(persons={"total": totals.sort_values()})


def short_of_items(data, model, rng, *, chance: float):
    """Too high by the item's number, and with this chance without the last item."""
    count = 3 if rng.random() < chance else 4
    names = [f"p[{k}]" for k in range(1, count + 1)]
    return Estimates(names, (CHANCES + np.arange(1, 5))[:count], np.ones(count))


def no_number(data, model, rng):
    return Estimates(["p[1]"], [np.nan], [np.nan])


def negative_variance(data, model, rng):
    for variance in (1, -1):
        yield Estimates(["p[1]"], [0.2], [variance])


def adding_a_column(data, model):
    data.persons["total"] = data.sum_scores()
    return shares(data, model)


def without_ids(rng, study_rng):
    data, truth = items(rng, study_rng)
    return Dataset(
        data.person, data.item, data.score, {"sex": np.arange(50) % 2}, data.items
    ), truth
