"""The parts of a Newton step that do not depend on how the design is stored."""

import numpy as np

from itemgaps.models.kernels.jit import kernel

MOST_STEPS = 200
# The search ends with a step whose squared length in standard errors is under this.
DECREMENT = 0.01
_SAFE_MOVE = 1.5
_CERTAIN = 30.0  # a logit beyond which a response has no weight to speak of


@kernel
def score_and_weight(logit: float, successes: float, trials: float) -> tuple[float, float]:
    """The first derivative of a binomial log-likelihood in its logit, and minus the second."""
    chance = 1 / (1 + np.exp(-logit))
    return successes - trials * chance, trials * chance * (1 - chance)


@kernel
def step_length(move: np.ndarray, logit: np.ndarray) -> float:
    """The share of a Newton step, which would `move` the logits, that is sure to go uphill.

    A weight grows by at most exp(|move|), so moves of up to 1.79 are safe, and so is shortening
    the longest one to log(1 + move). At logits of zero the weights cannot grow at all. An outlier
    whose score is certain may move freely as long as it stays so.
    """
    longest, length, at_zero = 0.0, 1.0, True
    for i in range(len(move)):
        at_zero &= logit[i] == 0
        if abs(logit[i]) < _CERTAIN:
            longest = max(longest, abs(move[i]))
        elif move[i] * logit[i] < 0:
            length = min(length, (abs(logit[i]) - _CERTAIN + _SAFE_MOVE) / abs(move[i]))
    if at_zero or longest <= _SAFE_MOVE:
        return length
    return min(length, max(_SAFE_MOVE, np.log1p(longest)) / longest)
