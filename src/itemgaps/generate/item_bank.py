"""The items of a booklet population."""

from dataclasses import dataclass

import numpy as np

from itemgaps.errors import InputError

_MOST_REDRAWS = 50


@dataclass(frozen=True, eq=False)
class ItemBank:
    """3PL items, P = c + (1 - c) / (1 + exp(-a (ability - b))), and the block of each."""

    block: np.ndarray
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray

    def scores(self, rng: np.random.Generator, ability: np.ndarray, item: np.ndarray) -> np.ndarray:
        """A score for each pair of an ability and an item."""
        guess = self.c[item]
        odds_against = np.exp(self.a[item] * (self.b[item] - ability))
        return ((rng.random(len(item)) - guess) * (1 + odds_against) < 1 - guess).astype(np.int8)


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
