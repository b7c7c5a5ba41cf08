"""Which columns of a design matrix the earlier ones determine."""

from contextlib import suppress

import numpy as np

# A column is aliased where the earlier ones leave less than this share of its sum of squares.
_ALIASED = 1e-11
# Centring leaves less than this share of the sum of squares of a constant.
_ROUNDING = 1e-24


def independent(products: np.ndarray, centres: np.ndarray | float = 0.0) -> np.ndarray:
    """True for each column that the earlier ones do not span, as R's `lm` and lme4 choose.

    `products` is X'WX, of which only the lower triangle is read. Where the first column is the
    intercept, centre the others first and pass what was subtracted as `centres`.

    The squared pivots of a Cholesky factorisation are what the earlier columns leave of each.
    """
    squares = products.diagonal()
    least = _ALIASED * squares + _ROUNDING * squares[:1] * centres**2
    with suppress(np.linalg.LinAlgError):
        kept = np.linalg.cholesky(products).diagonal() ** 2 > least
        if np.count_nonzero(kept) == len(kept):
            return kept
    factor = np.zeros_like(products)
    for k in range(len(products)):
        rest = products[k:, k] - factor[k:, :k] @ factor[k, :k]
        if rest[0] > least[k]:
            factor[k:, k] = rest / np.sqrt(rest[0])
    return factor.diagonal() > 0
