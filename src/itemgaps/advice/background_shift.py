"""The shift of subgroup means between dummy coding and joint conditioning, with its bootstrap."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.cores import Progress
from itemgaps.data.dataset import Table, is_missing
from itemgaps.data.grouped import group_means
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.coding import as_factor
from itemgaps.models.conditioning.regression import Regression, refit
from itemgaps.models.population.draws import Conditions, population_draws

_DRAWS = 50
_DRAWS_IN_BOOTSTRAP = 4
_MOST_FAILURES = 0.2


@dataclass(frozen=True, eq=False)
class BothMethods:
    """Both methods on one sample. `regression` is the one on the dummy codes."""

    regression: Regression
    background: Table
    weights: np.ndarray
    by: list[str]

    @property
    def ability_sd(self) -> float:
        explained = np.cov(self.regression.prior_means, aweights=self.weights, ddof=0)
        return float(np.sqrt(explained + self.regression.sd**2))

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        """The subgroups, with the Monte Carlo variance of the joint mean as `noise`."""
        joint, rates = self._joint(rng, _DRAWS)
        factors = {name: as_factor(self.background[name]) for name in self.by}
        rows = [
            (name, level, np.count_nonzero(factor.codes == code))
            for name, factor in factors.items()
            for code, level in enumerate(factor.levels)
        ]
        return pd.DataFrame(rows, columns=["variable", "level", "n"]).assign(
            missing_rate=rates.mean(axis=0),
            dummy=self._dummy,
            joint=joint.mean(axis=0),
            shift=self._dummy - joint.mean(axis=0),
            noise=joint.var(axis=0, ddof=1) / _DRAWS,
        )

    def bootstrap(
        self, streams: list[np.random.Generator], progress: Progress | None
    ) -> np.ndarray:
        """The shifts (sample, draw, subgroup) in the bootstrap samples that have an estimate."""
        shifts = []
        for done, rng in enumerate(streams, 1):
            with suppress(InputError):
                sample = self._resampled(rng)
                shifts.append(sample._dummy - sample._joint(rng, _DRAWS_IN_BOOTSTRAP)[0])
            if done - len(shifts) > _MOST_FAILURES * len(streams):
                raise EstimationError(
                    "The latent regression has no estimate in many bootstrap samples, so the shift "
                    "has no standard error. Use fewer background variables, or merge small groups."
                )
            if progress:
                progress(done, len(streams))
        return np.array(shifts)

    def _resampled(self, rng: np.random.Generator) -> BothMethods:
        weighted = np.flatnonzero(self.weights)
        rows = np.sort(rng.choice(weighted, len(weighted)))
        background = {name: column[rows] for name, column in self.background.items()}
        weights = self.weights[rows] / self.weights[rows].mean()
        regression = refit(self.regression, background, weights, rows)
        return BothMethods(regression, background, weights, self.by)

    @property
    def _dummy(self) -> np.ndarray:
        """The subgroup means of infinitely many plausible values."""
        return self._means(self.background, dict.fromkeys(self.by, self.regression.means))

    def _joint(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's subgroup means and missing rates."""
        missing = {name: is_missing(self.background[name]) for name in self.by}
        draws = population_draws(
            [[self.regression]] * count, Conditions.alone(self.background), self.weights, rng
        )
        means, rates = [], []
        for abilities, completed in islice(draws, count):
            table = {**self.background, **completed}
            means.append(self._means(table, dict.fromkeys(self.by, abilities[0])))
            rates.append(self._means(table, missing))
        return np.array(means), np.array(rates)

    def _means(self, table: Table, values: dict[str, np.ndarray]) -> np.ndarray:
        """For each named variable, the weighted mean of its `values` in each of its levels."""
        means = []
        for name, own in values.items():
            factor = as_factor(table[name])
            known = factor.codes >= 0
            group, weights = factor.codes[known], self.weights[known]
            means.append(group_means(group, own[known], len(factor.levels), weights=weights))
        return np.concatenate(means)


def with_errors(table: pd.DataFrame, shifts: np.ndarray) -> pd.DataFrame:
    """Add standard errors from the bootstrap's `shifts` (sample, draw, subgroup).

    Their spread includes the noise of a few draws, which gives way to that of the table's many.
    """
    spread = pd.DataFrame(shifts.mean(axis=1)).var()
    noise = pd.DataFrame(shifts.var(axis=1, ddof=1)).mean() / shifts.shape[1]
    table = table.assign(se=np.sqrt((spread - noise).clip(lower=0) + table["noise"]))
    table = table[table["n"] > 0].drop(columns="noise").reset_index(drop=True)
    # Bonferroni's correction, so that many subgroups do not raise false alarms.
    margin = stdtrit(len(shifts) - 1, 1 - 0.025 / len(table)) * table["se"]
    shift = table["shift"]
    return table.assign(lower=shift - margin, upper=shift + margin, detected=shift.abs() > margin)
