"""Which variables predict an incomplete one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from itemgaps.models.population.variable import Variable
from itemgaps.models.predictors import closeness, evenly

_CLOSE_COLUMNS = 16
_MOST_COMPONENTS, _MOST_CLUSTERINGS = 4, 2
_EVIDENT = 3.0  # standard errors
_POWER_STEPS = 4


class Predictors(NamedTuple):
    """The variables that predict one by themselves, whether there are `others`, and the
    clusterings within which it is most alike."""

    close: list[Variable]
    others: bool
    clusters: list[Variable]


class Relations:
    """The correlations of the `variables`, with their gaps at the mean, and their `clusters`.

    `loadings[name]` turns a variable's columns into its part of the leading components.
    """

    def __init__(self, variables: list[Variable], clusters: list[Variable]) -> None:
        self.variables, self.clusters = variables, clusters
        self._found: dict[Variable, Predictors] = {}
        widths = np.array([variable.width for variable in variables], dtype=int)
        self.few = widths.sum() <= _CLOSE_COLUMNS
        components = np.zeros((0, widths.sum()))
        if not self.few:
            rows = evenly(len(variables[0].seen))
            columns = np.vstack([variable.coded(rows) for variable in variables])
            self.closeness = closeness(columns, widths)
            self.least = _EVIDENT / np.sqrt(len(rows))
            components = _components(columns, widths.max())
        self.n_components = len(components)
        parts = np.split(components, np.cumsum(widths), axis=1)
        self.loadings = {v.name: part for v, part in zip(variables, parts, strict=False)}

    def of(self, variable: Variable) -> Predictors:
        if variable not in self._found:
            close, others = self._closest(variable)
            self._found[variable] = Predictors(close, others, self._clusters_of(variable))
        return self._found[variable]

    def _closest(self, variable: Variable) -> tuple[list[Variable], bool]:
        if self.few or variable.is_cluster:
            close = [other for other in self.variables if other is not variable and self.few]
            return close, bool(self.clusters) or not self.few
        row = self.closeness[self.variables.index(variable)]
        evident = [self.variables[k] for k in np.argsort(-row) if row[k] > self.least]
        close = [other for other in evident if other is not variable]
        fitting = np.cumsum([other.width for other in close]) <= _CLOSE_COLUMNS
        return close[: np.count_nonzero(fitting)], True

    def _clusters_of(self, variable: Variable) -> list[Variable]:
        own, scores = variable.coded(), {}
        for clusters in self.clusters if variable.width and not variable.is_cluster else ():
            products = own * variable.means_of_others(clusters)
            scores[clusters] = products.sum() / (np.sqrt(2 * np.sum(products**2)) or 1.0)
        alike = sorted(scores, key=lambda clusters: -scores[clusters])[:_MOST_CLUSTERINGS]
        return [clusters for clusters in alike if scores[clusters] > 1]


def _components(columns: np.ndarray, widest: int) -> np.ndarray:
    """The loadings (component, column) of those principal components, with an SD of 1, that hold
    more than one variable's own dummies and chance could (Marchenko and Pastur 1967)."""
    width, n = columns.shape
    scales = np.maximum(columns.std(axis=1), 1e-9)[:, None]
    standard = columns / scales
    basis = np.random.default_rng(0).standard_normal((width, 2 * _MOST_COMPONENTS))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(standard @ (standard.T @ basis))[0]
    scores = standard.T @ basis
    variances, rotation = np.linalg.eigh(scores.T @ scores / n)
    edge = min(widest, 1.5) * (1 + np.sqrt(width / n)) ** 2
    kept = np.flatnonzero(variances > 1.2 * edge)[-_MOST_COMPONENTS:]
    return (basis @ rotation[:, kept] / scales / np.sqrt(variances[kept])).T
