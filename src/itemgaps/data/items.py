"""Calibrated items."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import ABILITY, Factor, one_scale
from itemgaps.errors import InputError, unknown
from itemgaps.wording import some

PARTIAL_CREDIT = ("pcm", "gpcm", "graded")
"""The models that take scores above 1."""

UNIT_SLOPE = ("rasch", "pcm")


@dataclass(frozen=True, eq=False)
class Scales:
    """What each item measures, with the scales' means and covariance in the order of its levels."""

    scale: Factor
    means: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class ItemParameters:
    """Items on the logit scale `a (theta - b)`, with no factor 1.7.

    `model` is one name for all items, or an array with each item's own. `a` and the lower
    asymptote `c` have one value an item. `b` has a row an item and a column a step: the
    difficulty, Masters' thresholds or the graded model's, padded with NaN. An item without an
    estimate is NaN throughout, and its responses say nothing about ability. `mean` and `variance`
    describe ability in the population of the calibration: of several scales, the first.
    `with_scales` sets `named_scales`; without them all items measure `ability`.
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
    named_scales: Scales | None = None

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

    @property
    def _scales(self) -> Scales:
        lone = one_scale(len(self.names))
        return self.named_scales or Scales(lone, np.array([self.mean]), np.array([[self.variance]]))

    @property
    def scales(self) -> tuple[str, ...]:
        """The names of the scales, in order."""
        return self._scales.scale.levels

    @property
    def scale(self) -> np.ndarray:
        """The name of each item's scale."""
        return np.array(self.scales)[self.scale_codes]

    @property
    def scale_codes(self) -> np.ndarray:
        """The place of each item's scale in `scales`."""
        return self._scales.scale.codes.astype(np.intp)

    @property
    def means(self) -> np.ndarray:
        """Each scale's mean."""
        return self._scales.means

    @property
    def covariance(self) -> np.ndarray:
        """The covariance of the scales."""
        return self._scales.covariance

    @property
    def correlations(self) -> np.ndarray:
        """The correlations of the scales."""
        variances = np.diag(self.covariance)
        return self.covariance / np.sqrt(np.outer(variances, variances))

    def with_scales(
        self, scale: Factor, means: np.ndarray, covariance: np.ndarray
    ) -> ItemParameters:
        """A copy in which each item is on its `scale`."""
        named = None if scale.levels == (ABILITY,) else Scales(scale, means, covariance)
        mean, variance = float(means[0]), float(covariance[0, 0])
        return replace(self, mean=mean, variance=variance, named_scales=named)

    def of_scale(self, name: str) -> ItemParameters:
        """One scale as the only ability. The items of the others stay, without an estimate."""
        if name not in self.scales:
            raise unknown("scale", name, self.scales)
        k, own = self.scales.index(name), self.scale == name
        return replace(
            self,
            a=np.where(own, self.a, np.nan),
            b=np.where(own[:, None], self.b, np.nan),
            c=np.where(own, self.c, np.nan),
            mean=float(self.means[k]),
            variance=float(self.covariance[k, k]),
            named_scales=None,
        )

    def for_names(self, names: np.ndarray) -> ItemParameters:
        """The named items, in that order. An unknown item has no estimate."""
        if np.array_equal(names, self.names):
            return self
        position = {name: row for row, name in enumerate(self.names.tolist())}
        rows = np.array([position.get(name, -1) for name in names.tolist()], dtype=int)
        known, scales = rows >= 0, self.named_scales
        return replace(
            self,
            model=self.model if isinstance(self.model, str) else self.model[rows],
            names=names,
            a=np.where(known, self.a[rows], np.nan),
            b=np.where(known[:, None], self.b[rows], np.nan),
            c=np.where(known, self.c[rows], np.nan),
            named_scales=scales and replace(scales, scale=scales.scale[rows]),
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
