"""One test or questionnaire under an item response model, with scales and groups."""

from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated

import numpy as np
from annotated_types import Interval

from itemgaps.data import estimands
from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.data.scale_scores import WHOLE_TEST
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.generate.abilities import Abilities
from itemgaps.generate.item_bank import ItemBank, draw_parameter, read_item_file
from itemgaps.generate.true_totals import true_totals
from itemgaps.limits import MOST_SCALES, check_population
from itemgaps.options import Count, NonNegative, Positive, Rate, takes

GROUP = "group"
_BOUNDS = {"a": (0.3, np.inf), "b": (-np.inf, np.inf), "c": (0.02, 0.35)}


@dataclass(frozen=True)
class Items:
    """A number is the mean of drawn parameters, and a list has each item's own."""

    items: Count = 20
    scales: Annotated[int, Interval(ge=1, le=MOST_SCALES)] = 1
    a: Positive | list[float] = 1.3
    b: float | list[float] = 0.0
    c: Rate | list[Rate] = 0.0
    sd_a: NonNegative = 0.3
    sd_b: NonNegative = 1.0
    sd_c: NonNegative = 0.05
    thresholds: tuple[float, ...] = (0.0,)

    def __post_init__(self) -> None:
        if not self.thresholds or any(low >= high for low, high in pairwise(self.thresholds)):
            raise InputError("`thresholds` must rise, as in [-1.5, -0.5, 0.5, 1.5].")
        if len(self.thresholds) > 1 and np.any(self.c):
            raise InputError("Graded items have no guessing. Leave out `c` or `thresholds`.")

    def draw(self, rng: np.random.Generator) -> ItemBank:
        """The items, with their scales as blocks."""
        a, b, c = (self._parameter(name, rng) for name in "abc")
        scale = np.repeat(np.arange(self.scales, dtype=np.int32), self.items)
        graded = np.full(len(scale), len(self.thresholds) > 1)
        return ItemBank(numbered(len(scale)), scale, a, b[:, None] + self.thresholds, c, graded)

    def _parameter(self, name: str, rng: np.random.Generator) -> np.ndarray:
        given, shape = getattr(self, name), (self.scales, self.items)
        [own] = rng.spawn(1)  # so that one parameter's options leave the others' values alone
        if not isinstance(given, list):
            sd = getattr(self, f"sd_{name}")
            return draw_parameter(own, name, given, sd, shape, _BOUNDS[name])
        if len(given) not in (self.items, self.items * self.scales):
            raise InputError(
                f"`{name}` has {len(given)} values, and `items` is {self.items}. Give a value for "
                "each item, or one number as their mean."
            )
        return np.resize(np.array(given, dtype=float), self.items * self.scales)


@takes(drawn=Items)
def irt(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    persons: Count = 1000,
    correlation: Rate = 0.5,
    group_means: tuple[float, ...] = (0.0,),
    group_sds: Positive | tuple[Positive, ...] = 1.0,
    item_file: Path | None = None,
    item_file_scaling: Positive | None = None,
    redraw_items: bool = False,
    known_items: bool = False,
    drawn: Items,
) -> tuple[Dataset, Truth]:
    """Persons in equal groups answer all items of one or more scales: 3PL items, or graded ones.

    Each scale has so many `items`, drawn once a study or read from `item_file`. The logit is
    a (ability - b), and a graded item adds each of the `thresholds` to its b. The true values are
    on the metric on which ability has mean 0 and SD 1 over all groups.
    """
    if item_file is None:
        check_population(persons, drawn.items * drawn.scales)
        bank = drawn.draw(rng if redraw_items else study_rng)
        names = tuple(ascii_uppercase[: drawn.scales])
    elif drawn != Items() or redraw_items:
        raise InputError("`item_file` gives the items. Leave out the options for drawing them.")
    else:
        bank, names = _of_file(Path(item_file), item_file_scaling)
        check_population(persons, len(bank.a))
    scales = names if len(names) > 1 else (WHOLE_TEST,)
    population = Abilities.of(persons, group_means, group_sds, len(scales), correlation)
    abilities = population.draw(rng)
    person, item = np.divmod(np.arange(persons * len(bank.a), dtype=np.int32), len(bank.a))
    groups = {GROUP: population.groups} if len(group_means) > 1 else {}
    data = Dataset(
        person,
        item,
        bank.scores(rng, abilities[bank.block[item], person], item),
        {"person": numbered(persons), **groups},
        {"item": bank.ids, **(bank.published() if known_items else {})},
        categories=bank.steps + 1,
        scale=Factor(bank.block, scales) if len(scales) > 1 else None,
    )
    values = _true_values(bank, population, scales) | true_totals(bank, population, scales)
    return data, Truth(values, abilities[0], persons=_true_persons(data, bank, abilities, scales))


def _of_file(path: Path, scaling: float | None) -> tuple[ItemBank, tuple[str, ...]]:
    items = read_item_file(path, scaling).parameters
    return ItemBank.of(items, items.scale_codes), items.scales


def _true_values(
    bank: ItemBank, population: Abilities, scales: tuple[str, ...]
) -> dict[str, float]:
    ones = np.ones(len(scales))
    means, sds = np.outer(population.means, ones), np.outer(population.sds, ones)
    named = chain(
        estimands.of_items(bank.ids.levels, bank.steps, bank.a, bank.b, bank.c),
        estimands.of_groups(GROUP, population.groups.levels, scales, means, sds, means - means[0]),
        estimands.of_everyone(scales, 0 * ones, ones),
        estimands.of_correlations(scales, np.outer(ones, ones) * population.overall_correlation),
    )
    # As the analysis `subgroups` names it.
    last_less_first = {f"difference[{GROUP}]": float(means[-1, 0] - means[0, 0])}
    return {name: float(value) for name, _, value in named} | last_less_first


def _true_persons(
    data: Dataset, bank: ItemBank, abilities: np.ndarray, scales: tuple[str, ...]
) -> dict[str, np.ndarray]:
    scores, truths = data.score.reshape(data.n_persons, -1), {}
    for k, scale in enumerate(scales):
        truths[estimands.ability_name(scale, scales)] = abilities[k]
        truths[estimands.person_total(scale)] = scores[:, bank.block == k].sum(axis=1)
    return truths
