"""Background variables, the abilities that depend on them, and their population moments."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from statistics import NormalDist

import numpy as np

from itemgaps.data.dataset import Column, Factor
from itemgaps.errors import InputError

_LOW_HIGH = ("low", "high")
_NORMAL = NormalDist()
_normal_cdf = np.vectorize(_NORMAL.cdf, otypes=[float])


@dataclass(frozen=True)
class _Covariate:
    """A standard normal variable, or that variable cut into equally likely categories."""

    effect: float
    categories: int

    @property
    def levels(self) -> tuple[str, ...]:
        if self.categories == 2:
            return _LOW_HIGH
        return tuple(str(k + 1) for k in range(self.categories))

    @property
    def cuts(self) -> np.ndarray:
        return np.array([_NORMAL.inv_cdf(k / self.categories) for k in range(1, self.categories)])

    @property
    def shifts(self) -> np.ndarray:
        """What each category adds to ability: `effect` is the gap from first to last."""
        return self.effect * np.linspace(-0.5, 0.5, self.categories)

    def chances(self, centre: np.ndarray, sd: float) -> np.ndarray:
        """Category by node: the chances when the uncut variable is N(centre, sd^2)."""
        below = _normal_cdf((self.cuts[:, None] - centre) / sd)
        return np.diff(below, axis=0, prepend=0, append=1)

    def moments(self, centre: np.ndarray, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of what the variable adds to ability, at each node."""
        if not self.categories:
            return self.effect * centre, np.full_like(centre, (self.effect * sd) ** 2)
        chances = self.chances(centre, sd)
        mean = self.shifts @ chances
        return mean, self.shifts**2 @ chances - mean**2


@dataclass(frozen=True)
class Background:
    """ability = group mean + the covariates' effects + N(0, within_sd^2).

    The 2^k equal groups cross k low/high variables, of which the last varies fastest. The
    covariates share one normal factor, which gives each pair the same correlation before any cut.
    """

    group_means: tuple[float, ...]
    covariates: tuple[_Covariate, ...]
    correlation: float
    within_sd: float

    @cached_property
    def _bits(self) -> np.ndarray:
        """Variable by group: 1 where the group is high on the variable."""
        count = len(self.group_means).bit_length() - 1
        return np.array(list(product((0, 1), repeat=count)), dtype=np.int8).T

    @property
    def _names(self) -> tuple[list[str], list[str]]:
        """The names of the groups' variables, and of the covariates."""
        names = [f"bv{k + 1}" for k in range(len(self._bits) + len(self.covariates))]
        return names[: len(self._bits)], names[len(self._bits) :]

    def draw(
        self, rng: np.random.Generator, persons: int, equal_groups: bool = True
    ) -> tuple[dict[str, Column], np.ndarray, dict[str, float]]:
        """The background columns, the abilities, and the groups' sizes and mean abilities."""
        crossed, further = self._names
        count = len(self.group_means)
        if equal_groups:
            group = rng.permutation(np.arange(persons) % count)
        else:
            group = rng.integers(count, size=persons)
        ability = rng.normal(np.array(self.group_means)[group], self.within_sd)
        columns: dict[str, Column] = {
            name: Factor(bit[group], _LOW_HIGH)
            for name, bit in zip(crossed, self._bits, strict=True)
        }
        shared = np.sqrt(self.correlation) * rng.standard_normal(persons) if further else 0.0
        for name, covariate in zip(further, self.covariates, strict=True):
            value = rng.normal(shared, np.sqrt(1 - self.correlation), persons)
            if covariate.categories:
                codes = np.searchsorted(covariate.cuts, value).astype(np.int32)
                columns[name] = Factor(codes, covariate.levels)
                ability += covariate.shifts[codes]
            else:
                columns[name] = value
                ability += covariate.effect * value
        return columns, ability, self._group_checks(group, ability)

    def _group_checks(self, group: np.ndarray, ability: np.ndarray) -> dict[str, float]:
        count = len(self.group_means)
        sizes, totals = np.bincount(group, minlength=count), np.bincount(group, ability, count)
        checks = {"mean[overall]": float(ability.mean())}
        for name, bit in zip(self._names[0], self._bits, strict=True):
            means = _means(np.bincount(bit, totals), np.bincount(bit, sizes))
            checks |= {f"mean[{name}=low]": means[0], f"mean[{name}=high]": means[1]}
        for bits, size, mean in zip(self._bits.T, sizes, _means(totals, sizes), strict=True):
            if label := "-".join(_LOW_HIGH[bit] for bit in bits):
                checks |= {f"n[{label}]": float(size), f"mean[{label}]": mean}
        return checks

    @property
    def estimands(self) -> dict[str, float]:
        """The subgroups' population moments of ability, standardised to mean 0 and SD 1."""
        return self._moments[0]

    @property
    def standard(self) -> tuple[float, float]:
        """The population's mean and SD of ability."""
        return self._moments[1]

    @cached_property
    def _moments(self) -> tuple[dict[str, float], tuple[float, float]]:
        """The `estimands` and the `standard`.

        Given the shared factor the covariates are independent, so each moment is a
        Gauss-Hermite sum over that factor.
        """
        nodes, weights = np.polynomial.hermite_e.hermegauss(101)
        weights /= weights.sum()
        centre, sd = np.sqrt(self.correlation) * nodes, np.sqrt(1 - self.correlation)
        parts = [covariate.moments(centre, sd) for covariate in self.covariates]
        groups = np.array(self.group_means)
        mean = sum((part[0] for part in parts), np.full_like(nodes, groups.mean()))
        variance = sum((part[1] for part in parts), groups.var() + self.within_sd**2)
        origin, scale = _mixture(weights, mean, variance)
        values = {"mean[overall]": 0.0, "sd[overall]": 1.0}

        def add(name: str, levels: tuple[str, ...], moments: list[tuple[float, float]]) -> None:
            for level, (level_mean, level_sd) in zip(levels, moments, strict=True):
                values[f"mean[{name}={level}]"] = (level_mean - origin) / scale
                values[f"sd[{name}={level}]"] = level_sd / scale
            values[f"difference[{name}]"] = (moments[-1][0] - moments[0][0]) / scale

        for name, bit in zip(self._names[0], self._bits, strict=True):
            rest_mean, rest_variance = mean - groups.mean(), variance - groups.var()
            halves = [groups[bit == level] for level in (0, 1)]
            moments = [
                _mixture(weights, rest_mean + half.mean(), rest_variance + half.var())
                for half in halves
            ]
            add(name, _LOW_HIGH, moments)
        for name, covariate, own in zip(self._names[1], self.covariates, parts, strict=True):
            rest_mean, rest_variance = mean - own[0], variance - own[1]
            if covariate.categories:
                moments = [
                    _mixture(weights * chance, rest_mean + shift, rest_variance)
                    for chance, shift in zip(
                        covariate.chances(centre, sd), covariate.shifts, strict=True
                    )
                ]
                add(name, covariate.levels, moments)
            else:
                covariance = covariate.effect + weights @ (centre * rest_mean)
                values[f"slope[{name}]"] = float(covariance / scale)
        return values, (origin, scale)


def _means(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """NaN for a group that chance left empty."""
    return totals / np.where(sizes, sizes, np.nan)


def _mixture(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """The mean and SD of a mixture."""
    mean = np.average(means, weights=weights)
    return float(mean), float(np.sqrt(np.average(variances + (means - mean) ** 2, weights=weights)))


@lru_cache(maxsize=4)
def background(
    group_means: tuple[float, ...],
    effects: tuple[float, ...],
    categories: tuple[int, ...],
    correlation: float,
    within_sd: float,
) -> Background:
    """The checked settings. One number of `categories` serves all the `effects`."""
    if len(group_means).bit_count() != 1:
        raise InputError(
            f"`group_means` has {len(group_means)} values. Give 2, 4, 8, ...: one for each "
            "combination of low and high on 1, 2, 3, ... background variables."
        )
    categories = categories * len(effects) if len(categories) == 1 else categories
    if len(categories) != len(effects) or 1 in categories:
        raise InputError(
            f"`categories` is {list(categories)} for {len(effects)} `effects`. Give one number, or "
            "one for each effect: 0 for a continuous variable, or at least 2."
        )
    covariates = tuple(map(_Covariate, effects, categories))
    return Background(group_means, covariates, correlation, within_sd)
