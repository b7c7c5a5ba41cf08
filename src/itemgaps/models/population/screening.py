"""Which interactions, contexts and groups' own spreads the population model takes in.

Each candidate gets a score test on the residuals of the model without it. The tests are lenient:
a few needless terms do no harm, since their effects are shrunk.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from itemgaps.data.dataset import Table
from itemgaps.models.chi_squared import as_normal
from itemgaps.models.population.terms import Kind, Term, standardised, terms_of

_BY_CHANCE = 4  # how many of the candidates pass where none matters
_MOST_INTERACTIONS, _MOST_SPREADS = 60, 8
_STRONGEST, _FIRST = 5, 4  # of the terms that are tried with every other
_PERSONS_A_CELL = 10
_MOST_CELLS = 2000
_EVIDENT = 1e-3  # a p value


def choose_spreads(candidates: Sequence[Term], squares: np.ndarray) -> list[Term]:
    """The factors whose levels differ in the persons' mean `squares` of the residual."""
    factors = [term for term in candidates if term.codes is not None and term.has_large_levels]
    scores = _scaled(squares)
    tests = [_p_value(_explained(term, scores), term.n_levels - 1) for term in factors]
    return [factors[k] for k in _passing(tests, _MOST_SPREADS)]


def choose_interactions(
    leading: list[Term], others: Sequence[Term], residuals: np.ndarray
) -> list[Term]:
    """Products of one of the `leading` terms and one of the `others`."""
    scores = _scaled(residuals)
    pairs = list(_pairs(leading, others, len(scores)))
    alone = {term: _explained(term, scores) for term in {t for pair in pairs for t in pair}}
    tests = []
    for first, second in pairs:
        product = first.times(second)
        squares, df = _explained(product, scores), product.n_levels - (product.values is None)
        for held, by in ((first, second), (second, first)):
            if by.codes is not None:
                squares, df = squares - alone[held], df - held.n_levels + (held.values is None)
        tests.append(_p_value(squares, df))
    return [pairs[k][0].times(pairs[k][1]) for k in _passing(tests, _MOST_INTERACTIONS)]


def leading_terms(terms: Sequence[Term], abilities: np.ndarray) -> list[Term]:
    """The strongest terms, and the first factors: named ones, and those that a file starts with.

    A country or a sex can matter in an interaction alone.
    """
    usable, abilities = [term for term in terms if term.has_large_levels], _scaled(abilities)
    by_strength = sorted(usable, key=lambda term: term.n_levels - _explained(term, abilities))
    factors = [term for term in usable if term.codes is not None]
    first = sorted(factors, key=lambda term: (term.kind != Kind.NAMED, term.marks_gaps))
    return list(dict.fromkeys([*first[:_FIRST], *by_strength[:_STRONGEST]]))


def evident_variables(background: Table, scores: Sequence[np.ndarray]) -> dict[str, int]:
    """The variables, other than clusters, on which one of the scales' `scores` plainly depends.

    The strongest come first, and each has the number of its coefficients.
    """
    scores, strengths, widths = list(map(_scaled, scores)), {}, {}
    for name, column in background.items():
        terms = terms_of({name: column}, (), {}, {})
        if terms and terms[0].kind != Kind.CLUSTER:
            squares = max(_explained(terms[0], own) for own in scores)
            df = max(terms[0].n_levels - 1, 1)
            if _p_value(squares, df) < _EVIDENT:
                strengths[name], widths[name] = squares / df, df + len(terms) - 1
    return {name: widths[name] for name in sorted(widths, key=lambda name: -strengths[name])}


def contexts(clusters: Term, parts: Sequence[np.ndarray]) -> Iterator[Term]:
    """The clusters' means of what other variables predict (Mundlak 1978). Without them, a school's
    effect would be taken as unrelated to its intake."""
    for part in parts:
        means = (clusters.sums(part) / clusters.sizes)[clusters.codes]
        if 1e-6 * part.var() < means.var() < 0.99 * part.var():
            yield Term(clusters.variables, Kind.MAIN, values=standardised(means))


def _pairs(
    leading: list[Term], others: Sequence[Term], n_persons: int
) -> Iterator[tuple[Term, Term]]:
    most_cells = min(n_persons // _PERSONS_A_CELL, _MOST_CELLS)
    for k, first in enumerate(leading):
        for second in others:
            curvature = first is second and first.codes is None
            new = curvature or (first.variables != second.variables and second not in leading[:k])
            if new and second.has_large_levels and first.n_levels * second.n_levels <= most_cells:
                yield first, second


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _explained(term: Term, scores: np.ndarray) -> float:
    """The sum of squares that the term explains."""
    if term.values is None:
        sums, sizes = term.sums(scores), term.sizes
    else:
        sums, sizes = term.sums(term.values * scores), term.sums(term.values**2)
    return float(sums**2 @ (1 / np.maximum(sizes, 1e-9)))


def _p_value(squares: float, df: int) -> float:
    """The upper tail of chi-squared."""
    if df < 1 or squares <= 0:
        return math.inf
    return math.erfc(as_normal(squares, df) / math.sqrt(2)) / 2


def _passing(p_values: list[float], most: int) -> list[int]:
    order = np.argsort(p_values, kind="stable")[:most].tolist()
    return [k for k in order if p_values[k] * len(p_values) < _BY_CHANCE]
