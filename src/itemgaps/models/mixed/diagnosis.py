"""Why a mixed model has no finite estimates."""

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.mixed.columns import Columns
from itemgaps.models.mixed.newton import Optimum
from itemgaps.wording import some

# A coefficient that heads for infinity still moves its responses by whole logits, at no gain.
_DRIFT = 0.3
_RUN_AWAY = 15  # logits
_NO_INFORMATION = 1e-6  # the weight of a score that is 14 logits from doubt
_MOST_VARIANCE = 1000


def check_variances(variances: dict[str, float]) -> None:
    """Where the effects alone predict every score, Laplace's approximation has a false maximum."""
    if huge := [name for name, variance in variances.items() if variance > _MOST_VARIANCE]:
        raise EstimationError(
            f"No finite estimate exists for the variance of {some(huge)}: the random intercepts "
            "predict the scores perfectly. Use more responses, or fewer random intercepts."
        )


def check_separation(columns: Columns, best: Optimum) -> None:
    """Under separation the likelihood flattens while coefficients keep moving by whole logits,
    or have moved so far that no score bears on them."""
    moved, limit = (best.last_step, _DRIFT) if best.converged else (best.parameters, _RUN_AWAY)
    p = len(columns.kept)
    drifting = np.abs(moved[:p]) * columns.sizes > limit
    drifting |= best.information.diagonal()[:p] < _NO_INFORMATION * columns.sizes**2
    if np.count_nonzero(drifting):
        names = [columns.names[c] for c in np.sort(columns.kept[drifting])]
        raise EstimationError(
            f"No finite estimate exists for {some(names)}: the scores are perfectly predicted "
            "there (separation), as when all answers to an item or in a group are right or all are "
            "wrong. Leave out those rows or that term, or make it a random intercept."
        )
