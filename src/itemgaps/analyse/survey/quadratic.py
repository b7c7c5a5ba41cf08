"""A variance as a quadratic form in normal errors, and the degrees of freedom that it deserves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from itemgaps.analyse.survey.units import sums

_ENOUGH_DF = 30  # from which Satterthwaite's serve as well as the exact ones
_MOST_TERMS = 40  # that are kept apart
_ALPHA = 0.05
_RISES = np.geomspace(1, 16, 8)  # the degrees of freedom that are tried, over Satterthwaite's
_NODES, _SPACING = np.linspace(-15, 8, 52, retstep=True)
_ROUNDING = 1e-10


class Form(NamedTuple):
    """A sum of independent squared terms. Their variances add up to `mean`, and squared to
    `squares`. `largest` gives those of the largest terms, and the squared covariance of each, as a
    standard normal, with the estimate."""

    mean: float
    squares: float
    largest: Callable[[], tuple[np.ndarray, np.ndarray]]


def dense_form(terms: np.ndarray, estimate: np.ndarray) -> Form:
    """From what each error (row) adds to each of the squared `terms`, and to the `estimate`."""
    by_error = len(terms) < terms.shape[1]
    product = terms @ terms.T if by_error else terms.T @ terms

    def largest() -> tuple[np.ndarray, np.ndarray]:
        values, vectors = _largest(product)
        if by_error:
            return values, (estimate @ vectors) ** 2
        return values, (estimate @ terms @ vectors) ** 2 / values

    return Form(product.trace(), np.square(product).sum(), largest)


def clustered_form(
    diagonal: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    with_estimate: np.ndarray,
    stratum: np.ndarray,
    spread: np.ndarray,
) -> Form:
    """The form t'Qt of the units' totals t, whose covariance M is diag(diagonal) + left right'.

    Q is 1 on its diagonal, and less the stratum's `spread` between two of its units. The mean and
    the squares are the traces of QM and QMQM.
    """
    b = spread[stratum, None]
    q_left, q_right = ((1 + b) * m - b * sums(stratum, m)[stratum] for m in (left, right))
    inner = right.T @ q_left
    squares = (1 - b[:, 0] ** 2) @ diagonal**2 + spread**2 @ np.bincount(stratum, diagonal) ** 2
    squares += 2 * diagonal @ (q_left * q_right).sum(axis=1) + (inner * inner.T).sum()

    def largest() -> tuple[np.ndarray, np.ndarray]:
        top = np.argsort(diagonal + (left * right).sum(axis=1))[-_MOST_TERMS:]
        q = np.diag(1 + b[top, 0]) - b[top] * (stratum[top, None] == stratum[top])
        scales, basis = _largest(q)
        root = basis * np.sqrt(scales)
        values, vectors = _largest(
            root.T @ (np.diag(diagonal[top]) + left[top] @ right[top].T) @ root
        )
        return values, (with_estimate[top] @ root @ vectors) ** 2 / values

    return Form(diagonal.sum() + inner.trace(), squares, largest)


def _largest(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > _ROUNDING * values[-1])[-_MOST_TERMS:]
    return values[kept], vectors[:, kept]


def effective_df(form: Form, variance: float) -> float:
    """Those with which a 95% interval covers 95% of the estimates of this true `variance`.

    Satterthwaite's are right where the terms are alike. Where a few schools of unequal size carry
    the estimate they are too few, and the interval covers 98%.
    """
    from scipy.special import stdtrit  # slow to import

    df = max(form.mean**2 / form.squares, 1)
    if df >= _ENOUGH_DF:
        return df
    values, covariances = form.largest()
    tried = df * _RISES
    limits = stdtrit(tried, 1 - _ALPHA / 2) ** 2
    misses = _chance_above(limits, values / form.mean, covariances / variance, df)
    return float(1 / np.interp(_ALPHA, misses, 1 / tried))


def _chance_above(
    limits: np.ndarray, values: np.ndarray, shared: np.ndarray, df: float
) -> np.ndarray:
    """The chance that a standard normal's square exceeds each limit times a form with a mean of 1.

    The normal has the `shared` part of its variance in common with each term, whose variance is in
    `values`. The remaining terms are taken as equal, and as many as leave Satterthwaite's `df`.
    The moment generating function is inverted (Imhof 1961) along a ray at 45 degrees, on which it
    hardly oscillates.
    """
    rest = max(1 - values.sum(), 0)
    count = np.clip(rest**2 / max(1 / df - values @ values, _ROUNDING), 1, 100)
    s = np.exp(_NODES + 0.25j * np.pi)
    scaled = np.outer(limits, s)
    factors = 1 + scaled[:, :, None] * values
    own = 1 - s * (1 - shared.sum() + (1 / factors) @ shared)
    logs = np.log(np.abs(factors)).sum(axis=2) + 1j * np.angle(factors).sum(axis=2)
    logs += count * np.log1p(scaled * rest / count) + np.log(own)
    return 0.25 + np.exp(-logs / 2).imag.sum(axis=1) * _SPACING / np.pi
