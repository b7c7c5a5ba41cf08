"""Run every kernel on small awkward data, and print what was run as JSON."""

import gc
import json
from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher

import itemgaps
from itemgaps.data.items import PARTIAL_CREDIT
from itemgaps.models.mixed import inverters

# Around the widths of the kernels' blocks and vectors.
SHAPES = [(2, 2), (3, 9), (17, 3), (33, 5), (65, 17)]
FORMULAS = [
    "score ~ 1 + (1|person)",
    "score ~ x + group + (1|person) + (1|school) + (1|item)",
    "score ~ x * hard + (1|item) + (1|school:item)",
]


def responses(rng, persons, items, top):
    """Unequal tests with gaps, a person without answers, a constant item and a school of one."""
    person, item = np.divmod(np.arange(persons * items), items)
    ability, x = rng.normal(size=(2, persons))
    chance = 1 / (1 + np.exp(rng.normal(size=items)[item] - (ability + x)[person]))
    score = rng.binomial(1 + item % top, chance).astype(float)
    if items > 3:
        score[item == items - 1] = 1
    if persons > 3:
        score[person == persons - 1] = np.nan
    score[rng.random(len(score)) < 0.2] = np.nan
    table = pd.DataFrame({"person": person, "item": item, "score": score, "hard": item % 2})
    table = table.assign(
        x=x[person], school=(person + 4) // 5, group=np.array([*"abc"])[person % 3]
    )
    table["partly"] = np.where(person % 7 == 1, np.nan, rng.normal(size=persons)[person])
    table["label"] = table.group.where(person % 5 != 2)
    return table[rng.random(len(table)) < 0.9]


def calibrate(table, **options):
    """With the item checks and person scores, which are computed only when asked for."""
    result = itemgaps.calibrate(table, **options)
    return str(result), result.persons, result.page()


def fit_by_probes(table, **options):
    """As if the log had too many items to factorise."""
    with patch.multiple(inverters, MOST_FACTORISED=0, _ALWAYS_FACTORISED=0):
        return itemgaps.fit(table, **options)


def calls(rng):
    log = responses(rng, 131, 67, top=1).sample(frac=0.07, random_state=rng)
    for command, formula in product([itemgaps.fit, fit_by_probes], FORMULAS[1:]):
        yield command, log, {"formula": formula}
    for shape in SHAPES:
        binary, credit = responses(rng, *shape, top=1), responses(rng, *shape, top=3)
        for formula, se in product(FORMULAS, ["hessian", "conditional"]):
            yield itemgaps.fit, binary, {"formula": formula, "se": se}
        for formula, method in product(FORMULAS, ["multilevel", "regression", "chained_equations"]):
            yield itemgaps.impute, binary, {"formula": formula, "method": method, "imputations": 2}
        for table, method in product([binary, credit], ["item_response", "chained_equations"]):
            yield itemgaps.impute, table, {"method": method, "imputations": 2}
        for model in ["rasch", "2pl", "3pl", "pcm", "gpcm", "graded"]:
            table = credit if model in PARTIAL_CREDIT else binary
            options = {"model": model, "scores": [0, 1, 2, 3] if table is credit else [0, 1]}
            options["priors"] = model not in ("rasch", "pcm")
            yield calibrate, table, options
            for count in 2, 3:
                items = [list(map(str, range(k, shape[1], count))) for k in range(count)]
                scales = {"scales": dict(zip("uvw", items, strict=False)), "covariates": "x"}
                yield calibrate, table, options | scales
            for background in ["x", "x,partly,label"]:
                yield itemgaps.pv, table, options | {"background": background}


if __name__ == "__main__":
    finished, refused = Counter(), Counter()
    for command, table, options in calls(np.random.default_rng(0)):
        try:
            command(table, person="person", item="item", score="score", **options)
            finished[command.__name__] += 1
        except itemgaps.InputError as error:
            refused[f"{command.__name__}: {error}"] += 1
    kernels = [found for found in gc.get_objects() if issubclass(type(found), Dispatcher)]
    compiled = [f"{k.py_func.__module__}.{k.py_func.__name__}" for k in kernels if k.signatures]
    print(json.dumps({"finished": finished, "refused": refused, "compiled": compiled}, indent=1))
