"""The items of a population."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.data.items import ItemParameters
from itemgaps.errors import InputError
from itemgaps.generate.designs import modified
from itemgaps.wording import some

if TYPE_CHECKING:
    from itemgaps.files.item_file import ItemFile

_MOST_REDRAWS = 50


@dataclass(frozen=True, eq=False)
class ItemBank:
    """Items and their blocks. The parameters are as in `ItemParameters`: `b` is items by steps.

    `graded` marks the items of the graded model, where there are any.
    """

    ids: Factor
    block: np.ndarray
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    graded: np.ndarray | None = None

    @classmethod
    def of(cls, items: ItemParameters, block: np.ndarray) -> "ItemBank":
        ids = Factor(np.arange(len(block), dtype=np.int32), tuple(items.names.tolist()))
        return cls(ids, block.astype(np.int32), items.a, items.b, items.c, items.models == "graded")

    @property
    def steps(self) -> np.ndarray:
        """Each item's highest score."""
        return np.sum(~np.isnan(self.b), axis=1)

    def published(self, mean: float = 0.0, sd: float = 1.0) -> dict[str, np.ndarray]:
        """The columns of known items, for an ability that is standardised by this mean and SD."""
        if self.steps.max() > 1:
            raise InputError("`known_items` takes items that are scored 0 or 1, and no others.")
        return {"a": self.a * sd, "b": (self.b[:, 0] - mean) / sd, "c": self.c}

    def chances(self, ability: np.ndarray, item: np.ndarray) -> np.ndarray:
        """P(score >= k) for k = 1, 2, ... (step, pair of an ability and an item).

        Score k has the odds exp(a * sum of (ability - b) over the first k steps) against 0 (Muraki
        1992). With one step, and the chance `c` of a lucky guess, that is the 3PL. In the graded
        model, P(score >= k) has the logit a (ability - b_k) (Samejima 1969).
        """
        item = item.astype(np.intp)
        offsets = np.nan_to_num(self.a * self.b.T.cumsum(axis=0), nan=np.inf)
        slope = self.a[item] * ability
        odds = np.array([np.exp(k * slope - offset[item]) for k, offset in enumerate(offsets, 1)])
        for k in reversed(range(len(odds) - 1)):
            odds[k] += odds[k + 1]
        at_least = odds / (1 + odds[0])
        if self.graded is not None and (own := self.graded[item]).any():
            bars = np.nan_to_num(self.a * self.b.T, nan=np.inf)
            at_least[:, own] = (1 + np.tanh((slope[own] - bars[:, item[own]]) / 2)) / 2
        at_least[0] += self.c[item] * (1 - at_least[0])
        return at_least

    def scores(self, rng: np.random.Generator, ability: np.ndarray, item: np.ndarray) -> np.ndarray:
        """A score for each pair of an ability and an item."""
        return np.add.reduce(rng.random(len(item)) < self.chances(ability, item), dtype=np.int8)


def read_item_file(path: Path, scaling: float | None) -> "ItemFile":
    """The items of a population, which all have their parameters."""
    return _read_item_file(path, modified(path), scaling)


@lru_cache(maxsize=4)
def _read_item_file(path: Path, version: int, scaling: float | None) -> "ItemFile":
    from itemgaps.files.item_file import read_items  # brings pandas

    given = read_items(path, scaling or 1.0)
    if scaling is None and given.is_published:
        raise InputError(
            f"{path} has the headings of a published table. Give the constant of its logit: "
            "`item_file_scaling: 1.7` for TIMSS, PIRLS, PISA and NAEP, or `item_file_scaling: 1`."
        )
    if (unknown := given.parameters.names[given.parameters.top_scores == 0]).size:
        raise InputError(f"{path} has no difficulty for {some(unknown.tolist())}. Remove the rows.")
    return given


def read_bank(path: Path, blocks: tuple[str, ...], scaling: float | None) -> ItemBank:
    """The items of a file. Without a `block` column they fill the blocks evenly, in order."""
    given = read_item_file(path, scaling)
    items, count = given.parameters, len(given.parameters.names)
    if len(items.scales) > 1:
        raise InputError(f"{path} has the scales {some(items.scales)}. Keep the rows of one.")
    if given.blocks:
        if set(given.blocks) != set(blocks):
            named = sorted(set(given.blocks) - {""})
            raise InputError(
                f"The design has the blocks {some(blocks)}, and {path} has {some(named)}. "
                "Give every item one of the design's blocks, and every block an item."
            )
        block = np.array([blocks.index(name) for name in given.blocks])
    elif count < len(blocks):
        raise InputError(f"The {count} items of {path} cannot fill {len(blocks)} blocks.")
    else:
        block = np.arange(count) * len(blocks) // count
    return ItemBank.of(items, block)


def draw_parameter(
    rng: np.random.Generator,
    name: str,
    means: float | list[float],
    sd: float,
    shape: tuple[int, int],
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> np.ndarray:
    """Truncated normal values for `shape` = (blocks, items a block), centred on the block means.

    Where centring would cross a bound, the block's values move toward their mean.
    """
    centre = np.reshape(np.asarray(means, dtype=float), (-1, 1))
    if len(centre) not in (1, shape[0]):
        raise InputError(
            f"`{name}` has {len(centre)} block means, but the design has {shape[0]} blocks. "
            "Give one mean, or one for each block."
        )
    values = rng.normal(centre, sd, shape)
    for _ in range(_MOST_REDRAWS):
        outside = (values <= bounds[0]) | (values >= bounds[1])
        if not outside.any():
            break
        values = np.where(outside, rng.normal(centre, sd, shape), values)
    deviation = values - values.mean(axis=1, keepdims=True)
    room = np.where(deviation < 0, centre - bounds[0], bounds[1] - centre).clip(min=0)
    share = np.divide(0.999 * room, np.abs(deviation), out=np.ones(shape), where=deviation != 0)
    return (centre + deviation * share.min(axis=1, keepdims=True).clip(max=1)).ravel()
