"""Which background columns are categories, and in which larger units their ids restart."""

from dataclasses import replace

import numpy as np
import pandas as pd

from itemgaps.data.dataset import OMITTED, Column, Factor, Table
from itemgaps.data.grouped import group_means, mid_ranks, shared_values
from itemgaps.files.cells import NOT_ADMINISTERED, combine, count_pairs, is_number
from itemgaps.files.covariates import Covariate
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.groups import count_runs, restart_scope
from itemgaps.files.guess.labels import gap_of_label
from itemgaps.files.guess.names import ANY_ID, CLASS, GROUP, MOST_VALUES, outer_units
from itemgaps.formula.coding import as_factor

PERSONS_A_LEVEL = 3
_JUMPS_OVER_TREND = 0.25  # in sums of squares. Codes in no order have 3 or more


def is_cluster(column: Column) -> bool:
    """Whether a column has many levels, as schools do."""
    return isinstance(column, Factor) and len(column.levels) > MOST_VALUES


def are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def widened(column: Column) -> Column:
    """Numbers in double precision."""
    return column if isinstance(column, Factor) else column.astype(float, copy=False)


def without_codes(covariate: Covariate) -> Covariate:
    """A column of numbers with gaps for its words, infinite values and suspected codes.

    Among categories a gap is a level of its own, which is right whatever the code means.
    """
    column = covariate.values
    if isinstance(column, Factor):
        return _worded_gaps(covariate, column) if is_cluster(column) else covariate
    stray = np.isinf(column) | np.isin(column, covariate.suspects)
    if not stray.any():
        return covariate
    gaps = np.where(stray, np.int8(OMITTED), covariate.gaps)
    return replace(covariate, values=np.where(stray, np.nan, column), gaps=gaps)


def _worded_gaps(covariate: Covariate, column: Factor) -> Covariate:
    """Numbers among which a few words, such as "absent", stand for gaps."""
    words = [text for text in column.levels if not is_number(text)]
    if not words or 4 * len(words) > len(column.levels):
        return covariate
    numbers = [float(t.replace(",", ".")) if is_number(t) else np.nan for t in column.levels]
    kinds = [
        0 if is_number(text) else NOT_ADMINISTERED if _is_not_asked(text) else OMITTED
        for text in column.levels
    ]
    codes = np.maximum(column.codes, -1)
    gaps = np.where(codes < 0, covariate.gaps, np.array(kinds, dtype=np.int8)[codes])
    return Covariate(np.append(numbers, np.nan)[codes], gaps)


def _is_not_asked(text: str) -> bool:
    return gap_of_label(text) == NOT_ADMINISTERED


def as_modelled(columns: Table, estimate: np.ndarray) -> Table:
    """The columns, with numbers that stand for groups as Factors. `estimate` is of ability."""
    typed = {name: _by_name_or_count(name, widened(column)) for name, column in columns.items()}
    codes = {name: as_factor(column) for name, column in typed.items() if _may_be_codes(column)}
    clusters = [as_factor(column) for column in typed.values() if is_cluster(column)]
    for name in sorted(codes, key=lambda name: -len(codes[name].levels)):
        if _are_groups(codes[name], clusters, estimate):
            typed[name] = codes[name]
            clusters.append(codes[name])
    return typed


def _by_name_or_count(name: str, column: Column) -> Column:
    if isinstance(column, Factor):
        return column
    values = column[~np.isnan(column)]
    named = (GROUP.fullmatch(name) or ANY_ID.fullmatch(name)) and are_whole(values)
    if not named and len(np.unique(values[:200])) > MOST_VALUES:
        return column
    factor = as_factor(column)
    return factor if named or _has_few_values(factor) else column


def _has_few_values(factor: Factor) -> bool:
    persons = int(np.count_nonzero(factor.codes >= 0))
    return len(factor.levels) <= min(MOST_VALUES, persons // PERSONS_A_LEVEL)


def _may_be_codes(column: Column) -> bool:
    """Whether a column holds whole numbers that several persons share."""
    if isinstance(column, Factor) or not are_whole(values := column[~np.isnan(column)]):
        return False
    return PERSONS_A_LEVEL * len(np.unique(values)) <= len(values)


def _are_groups(factor: Factor, clusters: list[Factor], estimate: np.ndarray) -> bool:
    """Whether ability jumps from one number to the next, or follows no trend in a file that comes
    in blocks of them. Where each of the `clusters` has one number, those are compared instead of
    persons: a school's size is no group, and a school of several classes is one."""
    inner = next((cluster for cluster in clusters if _holds(factor, cluster)), None)
    if inner is None:
        trend, jumps = trend_and_jumps(factor, estimate)
        return jumps or (_in_blocks(factor) and not trend)
    known = (inner.codes >= 0) & (factor.codes >= 0) & ~np.isnan(estimate)
    _, first, codes = np.unique(inner.codes[known], return_index=True, return_inverse=True)
    means = group_means(codes, estimate[known])
    in_one_piece = _runs(factor) == len(factor.levels) < len(means)
    return in_one_piece or trend_and_jumps(factor[known][first], means)[1]


def _holds(outer: Factor, inner: Factor) -> bool:
    """Whether each level of `inner` lies within one of `outer`."""
    known = (outer.codes >= 0) & (inner.codes >= 0)
    return shared_values(inner.codes[known], outer.codes[known]) is not None


def trend_and_jumps(factor: Factor, outcome: np.ndarray) -> tuple[bool, bool]:
    """Whether F tests show the levels' means to follow a cubic in their order, and to leave it.

    Jumps that are small beside the trend do not count: no cubic fits a pretest's points exactly.
    """
    known = (factor.codes >= 0) & ~np.isnan(outcome)
    codes = np.unique(factor.codes[known], return_inverse=True)[1]
    values, sizes = outcome[known], np.bincount(codes)
    if not 1 < len(sizes) < len(values):
        return False, False
    means = group_means(codes, values)
    degree, place = min(3, len(sizes) - 1), mid_ranks(sizes) / len(values)
    cubic = np.polyval(np.polyfit(place, means, degree, w=np.sqrt(sizes)), place)
    error = float(np.sum((values - means[codes]) ** 2)), len(values) - len(sizes)
    trend = float(sizes @ (cubic - values.mean()) ** 2), degree
    jumps = float(sizes @ (means - cubic) ** 2), len(sizes) - 1 - degree
    large = jumps[0] > _JUMPS_OVER_TREND * trend[0]
    return _significant(*trend, *error), bool(large and _significant(*jumps, *error))


def _significant(squares: float, df: int, error: float, error_df: int) -> bool:
    """The F test at .001, by Paulson's (1942) normal approximation."""
    if not df or not error:
        return False
    root, own, errors = np.cbrt(squares / df * error_df / error), 2 / (9 * df), 2 / (9 * error_df)
    return bool((1 - errors) * root - (1 - own) > 3.09 * np.sqrt(errors * root**2 + own))


def _runs(factor: Factor) -> int:
    return count_runs(factor.codes[factor.codes >= 0])


def _in_blocks(factor: Factor) -> bool:
    """Whether equal values stand together in the file, and not because one is the usual."""
    sizes = np.bincount(factor.codes[factor.codes >= 0])
    by_chance = sizes.sum() - sizes @ sizes / sizes.sum()
    return bool(2 * _runs(factor) <= by_chance)


def nested(background: Table, persons: Table) -> Table:
    """The background, with ids that restart in each country or school crossed with that column."""
    factors = {name: column for name, column in background.items() if isinstance(column, Factor)}
    blocks = {name: factor for name, factor in factors.items() if _in_blocks(factor)}
    crossed = {}
    for name, factor in factors.items():
        many = is_cluster(factor) and (name in blocks or _is_coded(factor))
        # A social `class` has a few levels, which are mixed in each school.
        named = GROUP.fullmatch(name) and (name in blocks or not CLASS.fullmatch(name))
        if many or named:
            outer = _named_scope(name, factor, persons) or _scope_by_order(name, blocks)
            crossed[name] = combine([*outer, factor])
    return {**background, **crossed}


def _is_coded(factor: Factor) -> bool:
    return all(text[-1].isdigit() for text in factor.levels)


def _named_scope(name: str, factor: Factor, persons: Table) -> list[Factor]:
    """The columns named like countries, regions or schools in each of which the ids restart."""
    units = {unit: as_factor(persons[unit]) for unit in outer_units(name, persons)}
    codes = {n: np.where(f.codes < 0, np.nan, f.codes) for n, f in {**units, name: factor}.items()}
    table = Source(Columns.of(pd.DataFrame(codes)))
    return [units[unit] for unit in restart_scope(table, [name])]


def _scope_by_order(name: str, blocks: dict[str, Factor]) -> list[Factor]:
    """The column with the fewest levels within which each id is a single block of rows."""
    if name not in blocks or (runs := _runs(blocks[name])) < 1.5 * len(blocks[name].levels):
        return []
    outer = [f for f in blocks.values() if _runs(f) == len(f.levels) and 2 * len(f.levels) <= runs]
    fitting = [f for f in outer if count_pairs(f, blocks[name]) >= runs]
    return sorted(fitting, key=lambda factor: len(factor.levels))[:1]
