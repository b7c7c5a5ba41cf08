"""Posterior draws of a graded item response model with several factors.

    P(score of person p on item j >= k) = Phi(loadings[:, j] @ abilities[:, p] - cut[p, j, k])
    cut[p, j, k] = centre[j] + spread[p] * (cuts[j, k] - centre[j])

Each named scale has a factor, and further ones are added as the correlations ask for them. Where no
scale is named, each item finds its own. `spread` is a person's liking for the middle of a rating
scale (Jin and Wang 2014). Its logarithm and the abilities follow the population model. Only
predictions are wanted, so nothing fixes the factors' signs or order.
"""

from collections.abc import Collection

import numpy as np
from scipy import special

from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.structure import (
    Correlations,
    rough_loadings,
    scale_members,
    varimax,
    within_bounds,
)
from itemgaps.models.factors.loadings import Loadings
from itemgaps.models.factors.moves import (
    Cuts,
    Scores,
    add_moments,
    draw_residuals,
    gains,
    move_scales,
    redraw_side,
)
from itemgaps.models.population.model import SCREENED, Population

_CUT_SD = 4.0
_STEP = 2.0  # of a proposal, over the root of the answers that speak of it
_FEWEST_RATINGS, _FEWEST_CATEGORIES = 5, 4  # from which a person's spread can be told
_USUAL_LOG_SPREAD = 0.3


class FactorSampler:
    """A Gibbs chain. It starts at a factor analysis of the correlations, close to its target.

    `traits` (trait, person) holds the abilities, and then the log spreads if there are ratings.
    The effects of the `named` variables of the background are not shrunk.
    """

    def __init__(
        self, data: Dataset, background: Table, named: Collection[str], rng: np.random.Generator
    ) -> None:
        seen = data.select(data.observed)
        self.rng, self.sweeps, self.top = rng, 0, data.top_scores
        self.scores = Scores(*(v.astype(np.uint32) for v in (seen.person, seen.item, seen.score)))
        width = int(self.top.max()) + 1
        self.cells = self.scores.item * np.uint32(width) + self.scores.score
        self.counts = np.bincount(self.cells, minlength=data.n_items * width).reshape(-1, width)
        self.inner = (np.arange(width + 1) > 0) & (np.arange(width + 1) <= self.top[:, None])
        self.answers = data.count_scores()
        members = scale_members(data)
        loadings = rough_loadings(Correlations.of(data), members)
        loadings = loadings if len(members) else varimax(loadings)
        self.n_factors = len(loadings)
        self.rated = np.count_nonzero(self.top + 1 >= _FEWEST_CATEGORIES) >= _FEWEST_RATINGS
        variances = [1.0] * len(loadings) + [_USUAL_LOG_SPREAD**2] * int(self.rated)
        self.traits = np.zeros((len(variances), data.n_persons))
        self.abilities = self.traits[: self.n_factors]
        home = (members if len(members) else np.abs(loadings)).argmax(axis=0)
        loadings = self._start(loadings)
        axes = _through_scales(loadings, home)
        self.abilities[:] = axes @ self.abilities
        loadings = np.ascontiguousarray(np.linalg.solve(axes.T, loadings))
        self.loadings = Loadings(
            loadings, home, bool(len(members)), self.scores, data.n_persons, rng
        )
        self.population = Population(
            background,
            np.ones(data.n_persons),
            len(variances),
            rng,
            variances=variances,
            named=named,
            not_asked=data.not_asked,
        )

    def _start(self, loadings: np.ndarray) -> np.ndarray:
        """Set the cuts by the scores' shares, draw traits, and return the latent loadings."""
        counts = self.counts + 0.5 * (np.arange(self.counts.shape[1]) <= self.top[:, None])
        below = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))) / counts.sum(axis=1, keepdims=True)
        cuts = special.ndtri(below.clip(max=1))
        means = -np.diff(np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)) / np.diff(below).clip(1e-12)
        # The SD of the scores' latent means says how much coarse scores weaken a correlation.
        loadings = within_bounds(loadings / np.sqrt((np.diff(below) * means**2).sum(axis=1)))
        sd = (1 - (loadings**2).sum(axis=0)) ** -0.5
        loadings, cuts, ones = loadings * sd, cuts * sd[:, None], np.ones(len(self.answers))
        self.cuts = Cuts(cuts, np.mean(cuts, axis=1, where=self.inner), ones)
        latent = (means * sd[:, None]).take(self.cells)
        self.residuals = latent.copy()
        for factor in [*range(len(loadings))] * 3:
            self._redraw_abilities(factor, loadings[factor], 0 * ones, ones)
        self.predicted = latent - self.residuals
        if self.rated:
            self.traits[-1] = self.rng.normal(0, _USUAL_LOG_SPREAD / 2, len(ones))
            self.cuts.spread[:] = np.exp(self.traits[-1])
            for _ in range(5):
                self._redraw_spreads(0 * ones, _USUAL_LOG_SPREAD * ones)
        return loadings

    @property
    def usual_sweeps(self) -> int:
        """Between two draws. Ten suffice but for the last bit of slow effects, such as those of
        schools on a short test, so more are taken only where they are cheap."""
        return min(max(80 // len(self.traits), 10), 20)

    def sweep(self) -> None:
        """Draw the traits, and about half of the parameters. The next sweep takes the others."""
        self.sweeps += 1
        odd = self.sweeps % 2
        if odd or self.population.updates <= SCREENED:
            self.population.update(self.traits)
        if self.top.max() > 1:
            self._redraw_cuts(odd)
        if self.rated:
            self._redraw_spreads(*self.population.prior(self.n_factors, self.traits))
        self.rng.random(out=self.residuals)
        draw_residuals(self.scores, self.predicted, self.cuts, self.residuals)
        shift, stretch = self._move_latent_scales()
        move_scales(self.scores.item, shift, stretch, self.predicted, self.residuals)
        redraw = self.loadings.redraw_sides if odd else self.loadings.redraw_mains
        redraw(self.abilities, self.residuals)
        for factor, loadings in enumerate(self.loadings.values):
            self._redraw_abilities(factor, loadings, *self.population.prior(factor, self.traits))
        self.predicted -= self.residuals

    def chances(self, person: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Scores by responses: the probabilities under the present draw."""
        factors = zip(self.abilities, self.loadings.values, strict=True)
        predicted = sum(abilities[person] * loadings[item] for abilities, loadings in factors)
        centre, spread = self.cuts.centre[item], self.cuts.spread[person]
        cuts = centre + spread * (self.cuts.values.T[:, item] - centre)
        return np.diff(special.ndtr(cuts - predicted), axis=0)

    def _redraw_abilities(
        self, factor: int, loadings: np.ndarray, means: np.ndarray, sds: np.ndarray
    ) -> None:
        prior, noise = np.array([means, 1 / sds**2]), self.rng.standard_normal(len(means))
        sides = self.abilities[factor], loadings
        redraw_side(self.scores.person, self.scores.item, *sides, self.residuals, prior, noise)

    def _redraw_cuts(self, parity: int) -> None:
        """Every other cut moves by Metropolis, with the latent responses integrated out (Cowles
        1996). No score lies between two that move, so each is accepted or not on its own."""
        cuts = self.cuts.values
        moving = self.inner & (np.arange(cuts.shape[1]) % 2 == parity) & (self.top[:, None] > 1)
        item, k = moving.nonzero()
        old = cuts[item, k]
        new = self._proposed(old, self.counts[item, k - 1] + self.counts[item, k])
        new = np.where((cuts[item, k - 1] < new) & (new < cuts[item, k + 1]), new, old)
        proposed = self.cuts._replace(values=cuts.copy())
        proposed.values[item, k] = new
        by_cell = gains(
            self.scores, self.predicted, self.cuts, proposed, self.cells, self.counts.size
        )
        by_cell = by_cell.reshape(self.counts.shape)
        gain = by_cell[item, k - 1] + by_cell[item, k] + (old**2 - new**2) / (2 * _CUT_SD**2)
        cuts[item, k] = self._accepted(old, new, gain)

    def _redraw_spreads(self, means: np.ndarray, sds: np.ndarray) -> None:
        old = self.traits[-1]
        new = self._proposed(old, self.answers + 1 / sds**2)
        proposed = self.cuts._replace(spread=np.exp(new))
        gain = gains(self.scores, self.predicted, self.cuts, proposed, self.scores.person, len(old))
        gain += ((old - means) ** 2 - (new - means) ** 2) / (2 * sds**2)
        self.traits[-1] = self._accepted(old, new, gain)
        self.cuts.spread[:] = np.exp(self.traits[-1])

    def _proposed(self, old: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return old + _STEP / np.sqrt(answers + 2) * self.rng.standard_normal(len(old))

    def _accepted(self, old: np.ndarray, new: np.ndarray, gain: np.ndarray) -> np.ndarray:
        return np.where(gain > -self.rng.exponential(size=len(old)), new, old)

    def _move_latent_scales(self) -> tuple[np.ndarray, np.ndarray]:
        """Shift and then stretch each item's latent responses and cuts together, which leaves its
        scores as they are (generalised Gibbs steps; Liu and Sabatti 2000). Returns by how much."""
        answers, moments = self.counts.sum(axis=1), np.zeros((len(self.counts), 2))
        add_moments(self.scores.item, self.residuals, moments)
        cuts = np.where(self.inner, self.cuts.values, 0.0)
        precision = answers + self.top / _CUT_SD**2
        pull = moments[:, 0] + cuts.sum(axis=1) / _CUT_SD**2
        shift = self.rng.normal(-pull / precision, precision**-0.5)
        squares = moments[:, 1]
        squares += (cuts**2).sum(axis=1) / _CUT_SD**2 + shift * (2 * pull + shift * precision)
        stretch = self.loadings.stretch(squares, answers + self.top)
        self.cuts.values[:] = (self.cuts.values + shift[:, None]) * stretch[:, None]
        self.cuts.centre[:] = (self.cuts.centre + shift) * stretch
        return shift, stretch


def _through_scales(loadings: np.ndarray, home: np.ndarray) -> np.ndarray:
    """New axes, as rows, that run nearly through the middle of the items at `home` on each."""
    identity = np.eye(len(loadings))
    signs = np.sign(loadings[home, np.arange(len(home))])
    axes = (identity[:, home] * signs) @ loadings.T
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(min=1e-9) + 0.1 * identity
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)
