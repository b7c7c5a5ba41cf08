"""A large-scale assessment: rotated booklets and background variables."""

from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge

from itemgaps.data.dataset import BOOKLET, Dataset, Factor, numbered
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.generate.background import background
from itemgaps.generate.designs import DesignOption, booklet_design, booklet_items, rotation
from itemgaps.generate.item_bank import ItemBank, draw_parameter, read_bank
from itemgaps.limits import check_population
from itemgaps.options import Count, NonNegative, Positive, Rate

Categories = Annotated[int, Ge(0)]


def booklets(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    persons: Count = 8000,
    design: DesignOption = "seven_booklets",
    item_file: Path | None = None,
    item_file_scaling: Positive | None = None,
    block_size: Count = 10,
    a: Positive | list[Positive] = 1.0,
    b: float | list[float] = 0.0,
    c: Rate | list[Rate] = 0.15,
    sd_a: NonNegative = 0.34,
    sd_b: NonNegative = 0.62,
    sd_c: NonNegative = 0.06,
    scaling: Positive = 1.7,
    group_means: tuple[float, ...] = (0.0,),
    effects: tuple[float, ...] = (),
    categories: Categories | tuple[Categories, ...] = 2,
    correlation: Rate = 0.0,
    within_sd: Positive = 1.0,
    equal_groups: bool = True,
    known_items: bool = False,
) -> tuple[Dataset, Truth]:
    """Persons with background variables answer one booklet each, of items in rotated blocks.

    The items are those of `item_file`, or 3PL items drawn once a study around the block means `a`,
    `b` and `c`, with the slope `scaling * a`. The 2^k `group_means` cross k low/high variables, and
    each of `effects` adds a further one. The true values are on the scale on which ability has
    mean 0 and SD 1. The slopes of an `item_file` are multiplied by `item_file_scaling` alone.
    Without `equal_groups`, each person's group is drawn. With `known_items`, the item table has
    the items' parameters on the scale of the true values.
    """
    plan = booklet_design(design)
    if persons < (needed := max(len(plan.booklets), len(group_means))):
        raise InputError(f"The booklets and groups need at least {needed} `persons`.")
    if item_file is None:
        shape = len(plan.blocks), block_size
        bank = ItemBank(
            numbered(len(plan.blocks) * block_size),
            np.repeat(np.arange(len(plan.blocks), dtype=np.int32), block_size),
            scaling * draw_parameter(study_rng, "a", a, sd_a, shape, (0.3, np.inf)),
            draw_parameter(study_rng, "b", b, sd_b, shape)[:, None],
            draw_parameter(study_rng, "c", c, sd_c, shape, (0.02, 0.35)),
        )
    else:
        bank, scaling = read_bank(Path(item_file), plan.blocks, item_file_scaling), 1.0
    check_population(persons, len(bank.a))
    counts = (categories,) if isinstance(categories, int) else tuple(categories)
    population = background(tuple(group_means), tuple(effects), counts, correlation, within_sd)
    columns, ability, checks = population.draw(rng, persons, equal_groups)
    parameters = {"a": bank.a / scaling, "b": np.nanmean(bank.b, axis=1), "c": bank.c}
    for name, held in zip(plan.booklets, booklet_items(plan, bank.block), strict=True):
        checks |= {f"{key}[{name}]": values[held].mean() for key, values in parameters.items()}

    known = bank.published(*population.standard) if known_items else {}
    booklet, person, item = rotation(plan, tuple(bank.block.tolist()), persons)
    data = Dataset(
        person,
        item,
        bank.scores(rng, ability[person], item),
        {"person": numbered(persons), BOOKLET: booklet, **columns},
        {"item": bank.ids, "block": Factor(bank.block, plan.blocks), **known},
    )
    return data, Truth(population.estimands, ability, checks)
