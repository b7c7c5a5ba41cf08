"""The regression of ability on the named variables alone, which `pv` prints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.analyse.latent_regression import RESIDUAL_VARIANCE, as_estimates
from itemgaps.analyse.survey.regression import linear
from itemgaps.data.dataset import ABILITY, Dataset
from itemgaps.data.estimates import Estimates
from itemgaps.inference.wald import pooled_table
from itemgaps.models.conditioning.background import Background
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.outliers import outlier_notes
from itemgaps.own_data.plausible_values import Drawn
from itemgaps.wording import some


@dataclass(frozen=True, eq=False)
class NamedRegression:
    """One scale is regressed from its scores, with the items held fixed. Several scales inform each
    other, so their plausible values are regressed."""

    drawn: Drawn

    @property
    def _variables(self) -> list[str]:
        return self.drawn.measurements[0].regressors

    @cached_property
    def _fits(self) -> list[Regression]:
        """The first scale's regression on each draw's data, or one if those are all the same."""
        measurements, names = self.drawn.measurements, self._variables
        if measurements[0] is measurements[-1] and set(names).isdisjoint(self.drawn.completed):
            return [measurements[0].regression]
        pairs = zip(measurements, self.drawn.sets(), strict=True)
        return [one.model.scales[0].regress(data, names) for one, data in pairs]

    def table(self, intercepts: np.ndarray, slopes: np.ndarray) -> pd.DataFrame:
        """The pooled coefficients and last the residual variance, on each scale's metric."""
        scales = self.drawn.scales
        if len(scales) == 1:
            return _pooled(list(map(as_estimates, self._fits)), intercepts[0], slopes[0])
        tables = {
            name: _pooled(list(map(self._of_draws, self.drawn.sets(k))), intercepts[k], slopes[k])
            for k, name in enumerate(scales)
        }
        return pd.concat(tables, names=["scale"]).reset_index("scale").reset_index(drop=True)

    def _of_draws(self, data: Dataset) -> Estimates:
        """Weighted least squares, with the variances of independent persons."""
        weights, ability = data.weights, np.asarray(data.persons[ABILITY])
        predictors = Background.of(data.background(self._variables), weights).predictors
        columns = predictors.matrix[predictors.row] @ np.linalg.inv(predictors.to_original)
        line = linear(ability, columns, data.sampling)
        squares = (ability - columns @ line.estimates) ** 2 * len(columns) / line.df[0]
        residual = linear(squares, np.ones((len(columns), 1)), data.sampling)
        estimates, variances, _ = map(np.concatenate, zip(line, residual, strict=True))
        return Estimates((*predictors.names, RESIDUAL_VARIANCE), estimates, variances)

    def notes(self) -> Iterator[str]:
        measurement = self.drawn.measurements[0]
        dummy_coded = measurement.regression
        unweighted = "" if measurement.sample.measuring.weights else "unweighted and "
        yield (
            f"The regression takes the persons as {unweighted}independent. To use the sampling "
            "design, give the plausible values to `itemgaps summarise`."
        )
        yield from outlier_notes(dummy_coded.background.capped)
        if shrunk := dummy_coded.shrunk_names:
            yield (
                f"The scores set no bound on the effect of {some(shrunk)}, which has a weak "
                "prior: one of its groups has all answers right, all wrong, or none."
            )
        if aliased := self._fits[0].predictors.aliased:
            yield f"Dropped, as other variables determine them: {some(aliased)}."


def _pooled(fits: list[Estimates], intercept: float, slope: float) -> pd.DataFrame:
    factors = np.append(np.full(len(fits[0].names) - 1, slope), slope**2)
    shifts = intercept * (np.arange(len(factors)) == 0)
    table = pooled_table(
        [
            replace(f, estimates=shifts + factors * f.estimates, variances=factors**2 * f.variances)
            for f in fits
        ]
    )
    # A variance's estimate is too skewed for a Wald test.
    table.loc[len(table) - 1, table.columns.intersection(["z", "t", "p"])] = np.nan
    return table
