"""Background variables that repeat others, although their gaps hide it from the design matrix.

Age in months and in years, or a total beside its parts, are collinear wherever all are observed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, filled, is_missing, plain
from itemgaps.formula.aliasing import independent
from itemgaps.formula.coding import Dummies
from itemgaps.models.predictors import closeness, evenly

# Sources are sought among the variables that correlate most, with the gaps set to the mean.
_MOST_SOURCES = 8
_TRIAL_ROWS = 200
# On fewer rows, two variables with few values could agree by chance.
_FEWEST_ROWS = 20
_ROWS_PER_COLUMN = 3
_MOST_LEVELS = 40


@dataclass(frozen=True, eq=False)
class Redundant:
    """A variable that is a linear function of its `sources`, and says nothing beyond them."""

    name: str
    sources: tuple[str, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.sources, self.name)


def find_redundant(background: Table) -> tuple[list[Redundant], Table]:
    """The redundant variables, the last first, and the others with the gaps that those fill."""
    kept, found = dict(background), []
    varying = {name: column for name, column in kept.items() if _may_repeat(column)}
    gappy = {name for name, column in kept.items() if is_missing(column).any()}
    for name, similar in reversed(_most_similar(varying).items()):
        candidates = [other for other in similar if other in kept][:_MOST_SOURCES]
        if not gappy & {name, *candidates} or _refuted(kept, candidates, name):
            continue
        sources = _sources(kept, name, candidates)
        if not sources or not gappy & {name, *sources}:
            continue
        # A school determines its region, but where it is missing the region is still needed.
        rests = {own: [n for n in (*sources, name) if n != own] for own in sources if own in gappy}
        if all(_determines(kept, rest, own) for own, rest in rests.items()):
            kept |= {own: deduced(kept, own, rest, kept) for own, rest in rests.items()}
            found.append(Redundant(name, tuple(sources)))
            del kept[name]
    return found, kept


def deduced(table: Table, name: str, sources: Sequence[str], evidence: Table) -> Column:
    """The variable, with the value that the `sources` imply in each gap where they are known.

    The relation is that of the rows where `evidence` has them all.
    """
    column, predictors = table[name], _design(table, sources)
    gaps, known = is_missing(column), _observed(table, sources)
    both = _observed(evidence, [*sources, name])
    coefficients = np.linalg.lstsq(predictors[both], _coded(column)[both])[0]
    implied = predictors[known & gaps] @ coefficients
    if isinstance(column, Factor):
        dummies = np.column_stack([1 - implied.sum(axis=1), implied])
        return filled(column, known & gaps, _levels(column)[dummies.argmax(axis=1)])
    values = _snapped(implied[:, 0] + np.nanmean(column), _levels(column))
    return filled(column, known & gaps, values)


def _snapped(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Without the rounding errors that would make new levels of a whole or an observed number."""
    tolerance = 1e-9 * np.ptp(seen)
    nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, values)]
    values = np.where(np.abs(values - values.round()) < tolerance, values.round(), values)
    return np.where(np.abs(values - nearest) < tolerance, nearest, values)


def _may_repeat(column: Column) -> bool:
    levels = len(_levels(column))
    return levels > 1 and not (isinstance(column, Factor) and levels > _MOST_LEVELS)


def _most_similar(table: Table) -> dict[str, list[str]]:
    """For each variable, the others in the order of their correlation with it."""
    if len(table) < 2:
        return {}
    rows = evenly(len(next(iter(table.values()))))
    coded = [_coded(column)[rows].T for column in table.values()]
    columns = np.vstack(coded)
    means = np.nansum(columns, axis=1) / np.maximum(np.sum(~np.isnan(columns), axis=1), 1)
    columns = np.nan_to_num(columns - means[:, None], copy=False)
    close = closeness(columns, np.array(list(map(len, coded))))
    names = list(table)
    return {
        name: [names[k] for k in np.argsort(-row, kind="stable").tolist() if names[k] != name]
        for name, row in zip(names, close, strict=True)
    }


def _refuted(table: Table, sources: list[str], name: str) -> bool:
    """Whether a few rows already show that the sources do not determine the variable."""
    rows = np.flatnonzero(_observed(table, [*sources, name]))[:_TRIAL_ROWS]
    if not sources or not len(rows):
        return not sources
    few = {variable: table[variable][rows] for variable in (*sources, name)}
    predictors = _design(few, sources)
    both = np.column_stack([predictors, _coded(few[name])])
    return bool(independent(both.T @ both)[predictors.shape[1] :].any())


def _sources(table: Table, name: str, candidates: list[str]) -> list[str]:
    """The candidates that are needed to determine a variable; none if they do not."""
    for count in range(1, len(candidates) + 1):
        if _determines(table, sources := candidates[:count], name):
            for source in candidates[: count - 1]:
                if _determines(table, fewer := [s for s in sources if s != source], name):
                    sources = fewer
            return sources
    return []


def _determines(table: Table, sources: list[str], name: str) -> bool:
    """Whether the relation is exact where all are observed, and those rows show all of it."""
    rows = _observed(table, [*sources, name])
    predictors, own = _design(table, sources)[rows], _coded(table[name])[rows]
    width = predictors.shape[1]
    if len(own) < max(_FEWEST_ROWS, _ROWS_PER_COLUMN * (width + own.shape[1])):
        return False
    both = np.column_stack([predictors, own])
    alone = np.column_stack([predictors[:, :1], own])
    kept = independent(both.T @ both)
    if kept[width:].any() or not kept[:width].all():
        return False
    return bool(independent(alone.T @ alone).all())


def _observed(table: Table, names: Sequence[str]) -> np.ndarray:
    return ~np.any([is_missing(table[name]) for name in names], axis=0)


def _design(table: Table, names: Sequence[str]) -> np.ndarray:
    """An intercept and the variables' columns, each in units of its largest value."""
    coded = np.column_stack([_coded(table[name]) for name in names])
    largest = np.nanmax(np.abs(coded), axis=0, initial=1e-300)
    return np.column_stack([np.ones(len(coded)), coded / largest])


def _coded(column: Column) -> np.ndarray:
    """A centred number or a factor's dummies (person, column), with NaN in the gaps."""
    if isinstance(column, Factor):
        dummies = Dummies.of(column).dense(column.codes).T
        return np.where(is_missing(column)[:, None], np.nan, dummies)
    return column[:, None] - np.nanmean(column)


def _levels(column: Column) -> np.ndarray:
    """The distinct numbers or codes that were observed."""
    return np.unique(plain(column)[~is_missing(column)])
