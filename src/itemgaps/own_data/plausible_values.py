"""Plausible values for a user's sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from itemgaps.cores import Progress
from itemgaps.data.dataset import ABILITY, NOT_REACHED, OMITTED, Dataset, Table
from itemgaps.errors import InputError
from itemgaps.methods.draws import shifted_scores
from itemgaps.models.irt.curves import Curves
from itemgaps.models.population.draws import Conditions, Draw, population_draws
from itemgaps.models.population.rates import gap_rates
from itemgaps.options import Shifting, entries
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.methods import share_wrong
from itemgaps.wording import option

METHODS = ("joint", "dummy")
_UNSHIFTED = Shifting()
_NODES = 513  # from the lowest to the highest drawn ability, for the chances of omitted answers


@dataclass(frozen=True, eq=False)
class Drawn:
    """The `draws` under these `conditions`. Each rests on one of the `measurements`, which differ
    where an odds ratio drew the omitted answers. `wrong` is then the share of those that are 0.

    The abilities of a group on a scale that it did not take are NaN.
    """

    measurements: list[Measurement]
    conditions: Conditions
    draws: list[Draw]
    wrong: float | None = None
    notes: Sequence[str] = ()

    @property
    def scales(self) -> tuple[str, ...]:
        return self.measurements[0].items.scales

    @property
    def tested(self) -> np.ndarray:
        """Who has values (scale, person)."""
        return ~np.isnan(self.draws[0].abilities)

    @property
    def completed(self) -> list[str]:
        """The variables whose gaps were drawn."""
        return list(self.draws[0].completed)

    def sets(self, scale: int = 0) -> Iterator[Dataset]:
        """For each draw, the data with the regressors completed and this scale as `ability`.

        It has the persons with values on the scale.
        """
        for one, draw in zip(self.measurements, self.draws, strict=True):
            named = {
                name: draw.completed[name] for name in one.regressors if name in draw.completed
            }
            data = one.data.with_person_columns({**named, ABILITY: draw.abilities[scale]})
            yield data.select_persons(self.tested[scale])

    def metric(self, mean: float, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """Each scale's intercept and slope that give it this weighted mean and SD.

        All draws share them, so that their means differ as much as they did.
        """
        values = np.nan_to_num([draw.abilities for draw in self.draws])
        _, weights = self.measurements[0].sample.reporting_weights
        weights = np.broadcast_to(weights * self.tested, values.shape)
        means = np.average(values, axis=2, weights=weights, keepdims=True)
        sds = np.sqrt(np.average((values - means) ** 2, axis=2, weights=weights))
        slopes = sd / sds.mean(axis=0)
        return mean - slopes * means.mean(axis=0)[:, 0], slopes

    def rescaled(self, intercepts: np.ndarray, slopes: np.ndarray) -> Drawn:
        """The same draws on another `metric`."""
        moved = (intercepts[:, None] + slopes[:, None] * draw.abilities for draw in self.draws)
        draws = [Draw(own, draw.completed) for own, draw in zip(moved, self.draws, strict=True)]
        return replace(self, draws=draws)


def draw_plausible_values(
    measurement: Measurement,
    method: str,
    draws: int,
    seed: int,
    progress: Progress | None = None,
    shifting: Shifting = _UNSHIFTED,
) -> Drawn:
    """Draw under one of the `METHODS`. An odds ratio of 1 skips omissions, and nothing more."""
    if shifting.odds_ratio is not None:
        measurement = _skipping(measurement)
    _ = measurement.regression  # if the named variables have no regression, say so at once
    conditions = _conditions(measurement, shifting, complete=method == "joint")
    rng, measurements, wrong = _generator(seed, measurement), [measurement] * draws, None
    if shifting.shifts:
        completed = _completed(measurement, replace(conditions, complete=False), shifting, rng)
        measurements = [replace(measurement, scores=data) for data in islice(completed, draws)]
        wrong = share_wrong(measurement.with_gaps, (one.data for one in measurements))
    starts = (one.model.starts(one.data, conditions) for one in measurements)
    found = population_draws(starts, conditions, _weights(measurement), rng, draws, progress)
    untested = measurement.untested.persons
    kept = [Draw(np.where(untested, np.nan, own.abilities), own.completed) for own in found]
    return Drawn(measurements, conditions, kept, wrong, list(measurement.untested.notes()))


def _generator(seed: int, measurement: Measurement) -> np.random.Generator:
    """A stream for these scores. Two subjects that are run apart would otherwise share their
    noise, and their values would correlate."""
    scores = measurement.sample.everyone.sum_scores().astype(np.int64)
    return np.random.default_rng([seed, int(scores.sum()), int(scores @ scores)])


def _weights(measurement: Measurement) -> np.ndarray:
    """The weights that the values will be summarised with. Without them, the draws would lean
    towards the persons who were oversampled."""
    if measurement.only:
        return measurement.data.weights
    _, weights = measurement.sample.reporting_weights
    return weights / weights.mean()


def _skipping(measurement: Measurement) -> Measurement:
    measuring = measurement.sample.measuring
    if measuring.propensity or measuring.wrong not in (None, "none"):
        other = option("propensity" if measuring.propensity else "wrong")
        raise InputError(f"{option('odds_ratio')} and {other} both treat omissions. Give one.")
    plain = measurement.sample.treatment == measurement.sample.treated().treatment
    return measurement if plain else measurement.treated()


def _conditions(measurement: Measurement, shifting: Shifting, complete: bool) -> Conditions:
    background, group = measurement.background, measurement.sample.measuring.group
    named, not_asked = entries(group, measurement.regressors), measurement.data.not_asked
    if not measurement.only:
        background = {**background, **_rates(measurement, shifting)}
    return Conditions(background, named, group, not_asked, measurement.only, complete)


def _rates(measurement: Measurement, shifting: Shifting) -> Table:
    """The rates of the kinds of gap for which the user has chosen no treatment."""
    observed, omitted, not_reached = counts = measurement.sample.gap_counts
    wrong, propensity = measurement.sample.treatment
    if wrong == "all" or shifting.shift_not_reached:
        return {}
    if wrong == "omitted" or propensity or shifting.odds_ratio is not None:
        observed, omitted = observed + omitted, np.zeros_like(omitted)
    return gap_rates(observed, omitted, not_reached, counts.absent)


def _completed(
    measurement: Measurement, conditions: Conditions, shifting: Shifting, rng: np.random.Generator
) -> Iterator[Dataset]:
    """Without end: the scores with the omitted answers drawn, less often right than expected."""
    data = measurement.with_gaps
    items = measurement.items.for_names(data.item_names)
    kinds = [OMITTED, NOT_REACHED] if shifting.shift_not_reached else [OMITTED]
    gaps = np.flatnonzero(np.isin(data.score, kinds))
    item, curves = data.item[gaps], Curves.of(items)
    scale = items.scale_codes[item]
    for draw in measurement.model.plausible_values(measurement.data, conditions, rng):
        ability = draw.abilities[scale, data.person[gaps]]
        nodes, step = np.linspace(draw.abilities.min(), draw.abilities.max(), _NODES, retstep=True)
        nearest = np.rint((ability - nodes[0]) / step).astype(int)
        chances = _chances(curves, nodes, data)[item, :, nearest].T
        score = data.score.copy()
        score[gaps] = shifted_scores(chances, score[gaps], shifting, rng.random(len(gaps)))
        yield data.with_scores(score)


def _chances(curves: Curves, nodes: np.ndarray, data: Dataset) -> np.ndarray:
    """Each score's chance (item, score, node). An item without an estimate has the scores seen."""
    chances = curves.at(nodes)[0]
    for item in np.flatnonzero(curves.top_scores == 0):
        seen = data.score[data.observed & (data.item == item)].clip(max=curves.n_scores - 1)
        counts = np.bincount(seen, minlength=curves.n_scores)
        counts[0] += not len(seen)
        chances[item] = counts[:, None]
    return chances
