"""How far dummy coding shifts the subgroup means of a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.api.irt_conditioning import Conditioning, read_for_conditioning
from itemgaps.api.result import Block, Progress, Result
from itemgaps.data.dataset import Table, is_missing
from itemgaps.data.files import Data
from itemgaps.data.layout import Names, select_columns
from itemgaps.data.wording import counted, some
from itemgaps.errors import InputError
from itemgaps.models.irt.incomplete import incomplete
from itemgaps.models.irt.joint import joint_draws
from itemgaps.models.irt.predictors import Predictors
from itemgaps.models.irt.regression import Regression, refit
from itemgaps.models.terms import as_factor

if TYPE_CHECKING:
    from itemgaps.api.calibrate import CalibrationResult
    from itemgaps.data.reading import Reading

MOST_SUBGROUPS = 50
_DRAWS, _DRAWS_IN_BOOTSTRAP = 50, 4
_REPLICATIONS = (25, 100)
# Persons times columns times replications that take about a minute.
_WORK = 3e7


def advise_background(
    data: Data,
    by: Names,
    *,
    background: Names = None,
    categorical: Names = None,
    parameters: Data | CalibrationResult | None = None,
    model: str | None = None,
    weights: str | None = None,
    wrong: str = "none",
    replications: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **layout: Any,
) -> BackgroundAdvice:
    """Compare the means of the subgroups `by` under dummy coding and under joint conditioning.

    The standard error of a shift comes from `replications` bootstrap samples of the persons, with
    the items held fixed. The other options are those of `pv`.
    """
    if replications is not None and replications < 10:
        raise InputError(f"--replications is {replications}; a bootstrap needs at least 10.")
    options = {"variables": [background], "categorical": [by, categorical], "weights": weights}
    sample, given = read_for_conditioning(data, layout, model, parameters, wrong=wrong, **options)
    names = select_columns(by, sample.background)
    _check(sample.background, names)
    conditioning = Conditioning.of(sample, given, model)
    whole = _Comparison(conditioning.regression, sample.background, sample.weights, names)
    work = len(sample.weights) * (3 + len(whole.regression.predictors.names))
    replications = replications or int(np.clip(_WORK / work, *_REPLICATIONS))
    rng = np.random.default_rng(seed)
    table = whole.table(rng)
    replicates = []
    for stream in rng.spawn(replications):
        replicates.append(whole.resampled(stream).shifts(stream))
        if progress:
            progress(len(replicates), replications)
    sd = float(
        np.sqrt(
            np.cov(whole.regression.prior_means, aweights=sample.weights) + whole.regression.sd**2
        )
    )
    notes = (*conditioning.notes(), *_caveats(sample.background))
    return BackgroundAdvice(
        _judged(table, np.array(replicates)), sd, replications, notes, sample.loaded.reading
    )


@dataclass(frozen=True, eq=False, repr=False)
class BackgroundAdvice(Result):
    """Each subgroup's mean under both methods. `ability_sd` is the SD of the scale they are on."""

    table: pd.DataFrame
    ability_sd: float
    replications: int
    notes: tuple[str, ...]
    reading: Reading

    def tidy(self) -> pd.DataFrame:
        """A row a subgroup. `n` persons are known to belong to it, and `missing_rate` is the
        estimated share of its members whose value is missing. `shift` is `dummy` less `joint`.
        The 95% intervals hold for all rows at once, and `detected` says that one excludes 0."""
        return self.table.copy()

    @property
    def verdict(self) -> list[str]:
        """A sentence or two for each variable."""
        return [
            self._verdict(str(n), rows) for n, rows in self.table.groupby("variable", sort=False)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "subgroups": self.table,
            "ability_sd": self.ability_sd,
            "replications": self.replications,
            "notes": self.notes,
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        yield "\n".join(self.verdict)
        yield self.table
        yield (
            f"shift = dummy - joint, on a scale whose SD is {self.ability_sd:.2f}. Its SE is from "
            f"{counted(self.replications, 'bootstrap sample')}, and the 95% intervals hold for all "
            "rows at once. missing_rate estimates the share of a subgroup whose value is missing."
        )
        yield str(self.reading)
        yield "\n".join(self.notes)

    def _verdict(self, name: str, rows: pd.DataFrame) -> str:
        found = rows[rows["detected"]]
        if found.empty:
            bound = rows[["lower", "upper"]].abs().to_numpy().max()
            return f"{name}: no shift detected; the intervals rule out one beyond {bound:.3f}."
        worst = found.loc[found["shift"].abs().idxmax()]
        return (
            f"{name}: dummy coding shifts the means of {len(found)} of {len(rows)} subgroups, most "
            f"that of {name} = {worst['level']}, by {worst['shift']:+.3f} (SE {worst['se']:.3f}). "
            "Use joint conditioning, the default of `itemgaps pv`."
        )


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Both methods on one sample. `regression` is the one on the dummy codes."""

    regression: Regression
    background: Table
    weights: np.ndarray
    by: list[str]

    def resampled(self, rng: np.random.Generator) -> _Comparison:
        """A bootstrap sample of the persons."""
        rows = np.sort(rng.integers(len(self.weights), size=len(self.weights)))
        background = {name: column[rows] for name, column in self.background.items()}
        weights = self.weights[rows] / self.weights[rows].mean()
        likelihood = self.regression.likelihood
        likelihood = replace(likelihood, values=likelihood.values[rows])
        regression = refit(likelihood, Predictors.of(background, weights), weights)
        return _Comparison(regression, background, weights, self.by)

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        """The subgroups, with the Monte Carlo variance of the joint mean as `noise`."""
        joint, rates = self._joint(rng, _DRAWS)
        dummy = self._means(self.background, self.regression.means)
        factors = {name: as_factor(self.background[name]) for name in self.by}
        rows = [
            (name, level, np.count_nonzero(factor.codes == code))
            for name, factor in factors.items()
            for code, level in enumerate(factor.levels)
        ]
        return pd.DataFrame(rows, columns=["variable", "level", "n"]).assign(
            missing_rate=rates.mean(axis=0),
            dummy=dummy,
            joint=joint.mean(axis=0),
            shift=dummy - joint.mean(axis=0),
            noise=joint.var(axis=0, ddof=1) / _DRAWS,
        )

    def shifts(self, rng: np.random.Generator) -> np.ndarray:
        """The shift in each draw (draw, subgroup)."""
        dummy = self._means(self.background, self.regression.means)
        return dummy - self._joint(rng, _DRAWS_IN_BOOTSTRAP)[0]

    def _joint(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's subgroup means and missing rates."""
        means, rates = [], []
        draws = joint_draws(self.background, self.regression, self.weights, rng)
        for completed, ability in islice(draws, count):
            table = {**self.background, **completed}
            means.append(self._means(table, ability))
            rates.append(
                np.concatenate(
                    [self._group_means(table[n], is_missing(self.background[n])) for n in self.by]
                )
            )
        return np.array(means), np.array(rates)

    def _means(self, table: Table, ability: np.ndarray) -> np.ndarray:
        return np.concatenate([self._group_means(table[name], ability) for name in self.by])

    def _group_means(self, column: Any, values: np.ndarray) -> np.ndarray:
        group, count = np.maximum(column.codes + 1, 0), len(column.levels) + 1
        sizes = np.bincount(group, self.weights, count)[1:]
        return np.bincount(group, self.weights * values, count)[1:] / np.where(sizes, sizes, np.nan)


def _judged(table: pd.DataFrame, shifts: np.ndarray) -> pd.DataFrame:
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


def _check(background: Table, names: list[str]) -> None:
    if not names:
        raise InputError("Name the variable that forms the subgroups with --by.")
    for name in names:
        if (count := len(as_factor(background[name]).levels)) > MOST_SUBGROUPS:
            raise InputError(
                f"{name!r} has {count:,} values, and --by takes up to {MOST_SUBGROUPS}. Group "
                "them, or give it as a --background variable."
            )
    if not incomplete(background):
        raise InputError(
            f"No value of {some(list(background))} is missing, so the methods agree and `itemgaps "
            "pv` will do. If a code such as 9 marks a missing value, declare it with --omitted."
        )


def _caveats(background: Table) -> Iterator[str]:
    yield (
        f"Joint conditioning is the yardstick. It assumes that, given {some(list(background))} as "
        "far as they are known, and the scores, values are missing at random. The data cannot "
        "tell whether they are."
    )
