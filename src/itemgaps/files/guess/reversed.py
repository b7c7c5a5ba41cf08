"""Which items of a scale seem to be reversed."""

import numpy as np

from itemgaps.data.scale_scores import ScaleScores

_CLEAR = 2.5  # standard errors of a correlation


def against_the_rest(scale: ScaleScores) -> list[str]:
    """The fewer items of two sides, if they correlate clearly below 0 with the other side's sum.

    The sides are the signs of the first principal component, among persons without gaps.
    """
    values = scale.values[:, ~np.isnan(scale.totals)].astype(float)
    if values.shape[1] < 3 or len(varied := np.flatnonzero(np.ptp(values, axis=1))) < 2:
        return []
    correlations = np.corrcoef(values[varied])
    loadings = np.linalg.eigh(correlations)[1][:, -1]
    side = np.sign(loadings) * (np.sign(np.sign(loadings).sum()) or np.sign(loadings[0]))
    rest = (side >= 0).astype(float)
    with_rest = correlations @ rest / np.sqrt(rest @ correlations @ rest)
    # One clear item takes the weaker ones of its side with it.
    against = (side < 0) & (with_rest < 0)
    clear = with_rest[against].min(initial=0) * np.sqrt(values.shape[1]) < -_CLEAR
    return [scale.items[item] for item in varied[against]] if clear else []
