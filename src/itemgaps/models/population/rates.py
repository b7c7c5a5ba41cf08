"""Each person's rates of omitted and of not-reached responses, as predictors of ability."""

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Table

RATES = {OMITTED: "rate of omitted responses", NOT_REACHED: "rate of not-reached responses"}


def gap_rates(data: Dataset, kinds: tuple[int, ...] = tuple(RATES)) -> Table:
    """The rate of each of these `kinds` that varies, and what its logit adds to it (after Rose, von
    Davier and Xu 2010). A rate of 0 has the same logit in every booklet, so it reveals none."""
    given = np.bincount(data.person, minlength=data.n_persons)
    half_a_gap = 0.5 / max(np.median(given), 1)
    columns = {}
    for kind in kinds:
        counts = np.bincount(data.person[data.score == kind], minlength=data.n_persons)
        rate = counts / np.maximum(given, 1)
        if not np.ptp(rate):
            continue
        columns[RATES[kind]] = rate
        logit = np.log((rate + half_a_gap) / (1 - rate + half_a_gap))
        bend = logit - np.polyval(np.polyfit(rate, logit, 1), rate)
        if bend.std() > 1e-6:
            columns[f"logit of the {RATES[kind]}"] = bend
    return columns
