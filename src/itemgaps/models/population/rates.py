"""Each person's rates of omitted and of not-reached responses, as predictors of ability."""

import numpy as np

from itemgaps.data.dataset import Table

_OMITTED, _NOT_REACHED = "the rate of omitted responses", "the rate of not-reached responses"
RATES = (_OMITTED, _NOT_REACHED)


def gap_rates(
    observed: np.ndarray, omitted: np.ndarray, not_reached: np.ndarray, absent: np.ndarray
) -> Table:
    """The predictors, from each person's counts (after Rose, von Davier and Xu 2010).

    The `absent` have none. As a rate of 1, their absence would pass for the lowest ability.
    """
    reached, present = observed + omitted, ~absent
    rates = {
        **_with_logit(_OMITTED, omitted[present], reached[present]),
        **_with_logit(_NOT_REACHED, not_reached[present], (reached + not_reached)[present]),
    }
    places = np.cumsum(present) - 1
    return {name: np.where(present, rate[places], np.nan) for name, rate in rates.items()}


def _with_logit(name: str, part: np.ndarray, whole: np.ndarray) -> dict[str, np.ndarray]:
    """A rate that varies, and what its logit adds to it.

    A rate of 0 has the same logit in booklets of any length, so that it does not reveal them.
    """
    rate, half_a_gap = part / np.maximum(whole, 1), 0.5 / max(np.median(whole), 1)
    if not np.ptp(rate):
        return {}
    logit = np.log((rate + half_a_gap) / (1 - rate + half_a_gap))
    bend = logit - np.polyval(np.polyfit(rate, logit, 1), rate)
    return {name: rate, f"the logit of {name}": bend} if bend.std() > 1e-6 else {name: rate}
