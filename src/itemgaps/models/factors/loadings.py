"""The items' loadings, with a prior that expects scales.

An item has a main loading on one factor, of either sign and of about the others' size. Beside it,
it has side loadings on all factors, whose variance is learnt for each. So a small sample borrows
from the other items, and a large one can depart from the scales as far as it needs to.
"""

import numpy as np
from scipy import sparse

from itemgaps.models.factors.moves import Scores, add_main_terms, redraw_side

# The two variances are learnt as if from one more deviation of these sizes.
_MAIN_SD, _SIDE_SD = 0.4, 0.05


class Loadings:
    """`values` (factor, item) are the sums of the main and the side loadings.

    An item's main loading is on the factor `home`, which is drawn unless it is `named`.
    """

    def __init__(
        self,
        values: np.ndarray,
        home: np.ndarray,
        named: bool,
        scores: Scores,
        n_persons: int,
        rng: np.random.Generator,
    ) -> None:
        self.values, self.home, self.scores, self.rng = values, home, scores, rng
        self.items = np.arange(len(home))
        self.main = values[home, self.items]
        self.sign = np.where(self.main < 0, -1.0, 1.0)
        self.closed = named & (np.arange(len(values)) != home[:, None])
        starts = np.searchsorted(scores.person, np.arange(n_persons + 1))
        answers = np.ones(len(scores.item)), scores.item, starts
        self.answered = sparse.csc_array(answers, (len(home), n_persons))
        self._redraw_prior()

    @property
    def side(self) -> np.ndarray:
        side = self.values.copy()
        side[self.home, self.items] -= self.main
        return side

    def _redraw_prior(self) -> None:
        sizes, count = self.sign * self.main, len(self.main)
        squares = count * sizes.var() + _MAIN_SD**2
        self.precision = self.rng.chisquare(count) / squares
        self.size = self.rng.normal(sizes.mean(), (count * self.precision) ** -0.5)
        squares = (self.side**2).sum(axis=1) + _SIDE_SD**2
        self.side_precisions = self.rng.chisquare(count + 1, len(squares)) / squares

    def redraw_sides(self, abilities: np.ndarray, residuals: np.ndarray) -> None:
        """Factor by factor, from the regression of the latent responses. `residuals` follow."""
        self._redraw_prior()
        for factor, precision in enumerate(self.side_precisions):
            prior = np.array(
                [self.main * (self.home == factor), np.full(len(self.main), precision)]
            )
            sides = self.values[factor], abilities[factor]
            noise = self.rng.standard_normal(len(self.main))
            redraw_side(self.scores.item, self.scores.person, *sides, residuals, prior, noise)

    def redraw_mains(self, abilities: np.ndarray, residuals: np.ndarray) -> None:
        """Each item's home and sign with its main loading integrated out, and then that loading."""
        self.values = self.side
        add_main_terms(self.scores, self.home, self.main, abilities, residuals)
        answered = self.answered
        by_score = sparse.csc_array((residuals, answered.indices, answered.indptr), answered.shape)
        precisions = answered @ abilities.T**2 + self.precision
        signs = np.array([1.0, -1.0])[:, None, None]
        pulls = by_score @ abilities.T + signs * self.size * self.precision  # sign, item, factor
        evidence = np.where(self.closed, -np.inf, pulls**2 / precisions - np.log(precisions)) / 2
        evidence += self.rng.gumbel(size=evidence.shape)
        negative, self.home = np.divmod(np.hstack(list(evidence)).argmax(axis=1), len(abilities))
        precision = precisions[self.items, self.home]
        mean = pulls[negative, self.items, self.home] / precision
        self.main, self.sign = self.rng.normal(mean, precision**-0.5), 1.0 - 2 * negative
        self.values[self.home, self.items] += self.main
        add_main_terms(self.scores, self.home, -self.main, abilities, residuals)

    def stretch(self, squares: np.ndarray, df: np.ndarray) -> np.ndarray:
        """Multiply each item's loadings by a drawn factor, and return it.

        `squares` and `df` are those of all else that it multiplies. The prior's mean is the one
        part that is not conjugate, and enters by a Metropolis step.
        """
        squares = squares + self.side_precisions @ self.side**2 + self.precision * self.main**2
        stretch = np.sqrt(self.rng.chisquare(df + len(self.values) + 1) / squares)
        gain = (stretch - 1) * self.precision * self.size * self.sign * self.main
        stretch[gain < -self.rng.exponential(size=len(gain))] = 1.0
        self.values *= stretch
        self.main *= stretch
        return stretch
