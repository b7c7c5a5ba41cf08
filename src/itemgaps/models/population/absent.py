"""Rates of gaps for the persons who did not take the test.

The other variables' effects, and the residual variance, are those at a given rate. So an absent
person needs a rate such as their background suggests, with its spread.
"""

import numpy as np

from itemgaps.data.dataset import Table, is_missing, plain
from itemgaps.models.population.rates import RATES
from itemgaps.models.population.regressions import donors
from itemgaps.models.population.terms import standardised, terms_of

_RIDGE = 10.0  # in persons
_DONOR_SHARE, _FEWEST_DONORS = 0.05, 10


def with_borrowed_rates(background: Table, rng: np.random.Generator) -> Table:
    """The absent take the rates of persons whose rates are predicted alike (Little 1988)."""
    rates = {name: plain(column) for name, column in background.items() if name.endswith(RATES)}
    if not rates or not (absent := is_missing(next(iter(rates.values())))).any():
        return background
    others = {name: column for name, column in background.items() if name not in rates}
    target = np.sum([standardised(rates[name]) for name in RATES if name in rates], axis=0)
    fitted = _backfitted(target, others, ~absent) + 1e-9 * rng.random(len(absent))
    present = np.flatnonzero(~absent)
    width = max(int(_DONOR_SHARE * len(present)), _FEWEST_DONORS)
    rows = np.arange(len(absent))
    rows[absent] = present[donors(fitted[present], fitted[absent], width, rng)]
    return {**background, **{name: rate[rows] for name, rate in rates.items()}}


def _backfitted(target: np.ndarray, background: Table, known: np.ndarray) -> np.ndarray:
    """One pass on the persons `known`, with the coarsest terms first. Unlike least squares, it
    takes thousands of schools, and more variables than persons."""
    fitted = np.zeros(len(target))
    for term in sorted(terms_of(background, (), {}, {}), key=lambda term: term.n_levels):
        values = np.ones(len(target)) if term.values is None else term.values
        sizes = term.sums(known * values**2) + _RIDGE
        effects = term.sums(known * values * (target - fitted)) / sizes
        fitted += values * (effects if term.codes is None else effects[term.codes])
    return fitted
