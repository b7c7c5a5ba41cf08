"""Calibrated items."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.errors import InputError
from itemgaps.wording import some

PARTIAL_CREDIT = ("pcm", "gpcm")
UNIT_SLOPE = ("rasch", "pcm")


@dataclass(frozen=True, eq=False)
class ItemParameters:
    """Items on the logit scale `a (theta - b)`, with no factor 1.7.

    `model` is one name for all items, or an array with each item's own. `a` and the lower
    asymptote `c` have one value an item. `b` has a row an item and a column a step: the
    difficulty, or Masters' thresholds, padded with NaN. An item without an estimate is NaN
    throughout, and its responses say nothing about ability. `mean` and `variance` describe
    ability in the population of the calibration.
    """

    model: str | np.ndarray
    names: np.ndarray
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    mean: float = 0.0
    variance: float = 1.0
    loglik: float = np.nan
    converged: bool = True

    @property
    def models(self) -> np.ndarray:
        """Each item's model."""
        return np.full(self.names.shape, self.model)

    @property
    def model_name(self) -> str:
        """The items' models in a word, such as "2pl" or "2pl + 3pl + gpcm"."""
        return " + ".join(np.unique(self.model))

    @cached_property
    def top_scores(self) -> np.ndarray:
        """The highest score of each item; 0 for an item without an estimate."""
        return np.sum(~np.isnan(self.b), axis=1)

    def for_names(self, names: np.ndarray) -> ItemParameters:
        """The named items, in that order. An unknown item has no estimate."""
        if np.array_equal(names, self.names):
            return self
        position = {name: row for row, name in enumerate(self.names.tolist())}
        rows = np.array([position.get(name, -1) for name in names.tolist()], dtype=int)
        known = rows >= 0
        return replace(
            self,
            model=self.model if isinstance(self.model, str) else self.model[rows],
            names=names,
            a=np.where(known, self.a[rows], np.nan),
            b=np.where(known[:, None], self.b[rows], np.nan),
            c=np.where(known, self.c[rows], np.nan),
        )


def check_within(items: ItemParameters, seen: np.ndarray) -> None:
    """Refuse the scores `seen` (item, score) for which the given items have no threshold."""
    higher = np.arange(seen.shape[1]) > items.top_scores[:, None]
    beyond = (items.top_scores > 0) & np.any(seen & higher, axis=1)
    if beyond.any():
        raise InputError(
            f"The scores of {some(items.names[beyond].tolist())} go higher than their parameters "
            "allow. Check that the parameters belong to this test, and the codes for gaps."
        )
