"""Which person columns were computed from the item scores.

Conditioning on one counts the answers twice. A variable from outside the test is independent of
the scores' errors, so the scores explain at most their reliability times its squared correlation
with ability. An earlier plausible value reaches the reliability itself, and a total exceeds it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from itemgaps.data.dataset import OMITTED, Column, Dataset, Factor, Table, is_missing
from itemgaps.data.grouped import group_means, ratio
from itemgaps.data.residuals import item_means, residuals
from itemgaps.files.guess.categories import trend_and_jumps, widened
from itemgaps.files.guess.names import GROUP, MOST_VALUES
from itemgaps.files.loaded import Loaded
from itemgaps.formula.coding import as_factor

FROM_SCORES = "computed from the scores"

_ESTIMATE = re.compile(
    r"(.*_)?pv_?\d+(_?[a-z]\w*)?|pv(lit|num|psl|aps)\d+|eap|wle|(.*_)?(eap|wle)_s[ed]"
    r"|[abm]s[msr][a-z]{3}0[1-5]|[a-z]rp(cm|s\d)\d+",  # TIMSS and PIRLS, NAEP
    re.IGNORECASE,
)
_ESTIMATE_TITLE = re.compile(r"plausible value|\bPV\b|\bbench(mark)?\b.*reached", re.IGNORECASE)
_OF_A_RESULT = re.compile(r"total|sum|score|percent|pct|grade|mark|pass|fail|result", re.IGNORECASE)

_OUTSIDE = 0.9
"""A column stays unless it is shown to correlate with ability above this."""
_INSIDE = 0.94
"""And unless the estimate of that correlation is above this."""
_STANDARD_ERRORS = 3.0
_CHANCE, _CHANCE_IF_NAMED = 1e-3, 0.1
_LEAST_RELIABILITY = 0.3
_FEWEST_TO_COMPARE = 30
_MOST_PERSONS, _MOST_ITEMS, _MOST_GAPS_A_SCORE = 5000, 600, 3
_MOST_ADDENDS, _MOST_TURNS, _TRIAL_PERSONS = 6, 3, 300
_LARGEST = 1e50  # whose fourth power is finite
_EXACT = 1e-9


@dataclass(frozen=True, eq=False)
class _Scoring:
    """One way to score the test: each person's number, and its reliability if known."""

    values: np.ndarray
    reliability: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """The responses of `everyone`, and as `data` those of an even sample, the persons at `rows`."""

    data: Dataset
    rows: np.ndarray
    everyone: Dataset

    @classmethod
    def of(cls, loaded: Loaded) -> Evidence:
        data, counts = loaded.data, loaded.counts("item")
        few_gaps = counts["omitted"].sum() <= _MOST_GAPS_A_SCORE * counts["observed"].sum()
        if few_gaps and not loaded.undeclared_design:
            data = loaded.with_gaps()
        answered = np.flatnonzero(data.count_scores())
        rows = answered[np.unique(np.linspace(0, len(answered) - 1, _MOST_PERSONS).astype(int))]
        keep = np.zeros(data.n_persons, dtype=bool)
        keep[rows] = True
        return cls(data.select_persons(keep), rows, data)

    @cached_property
    def estimate(self) -> np.ndarray:
        """A rough ability of every person of the file; NaN for one without a score."""
        return _mean_residual(self.everyone).values

    def differs_by(self, column: Column) -> bool:
        """Whether the levels of a column differ in ability by more than chance."""
        return any(trend_and_jumps(as_factor(column), self.estimate))

    @cached_property
    def scorings(self) -> list[_Scoring]:
        """Totals, shares and estimates of each part, with the gaps skipped or scored wrong."""
        return [scoring for part in self._parts() for scoring in _scorings(part)]

    def _parts(self) -> Iterator[Dataset]:
        """The test, each scale, and the items that all were given, which may route the rest."""
        data = self.data
        yield data
        if data.scale:
            for level in range(len(data.scale.levels)):
                yield data.select(data.scale.codes[data.item] == level)
        common = np.bincount(data.item, minlength=data.n_items) >= 0.95 * data.n_persons
        if 1 < common.sum() < data.n_items:
            yield data.select(common[data.item])

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Which items each person answered, after a constant; and the scores, with 0 for a gap."""
        data = self.data.select(self.data.observed)
        answered, scores = np.zeros((2, data.n_persons, data.n_items))
        answered[data.person, data.item] = 1
        np.add.at(scores, (data.person, data.item), data.score)
        return np.column_stack([np.ones(len(scores)), answered[:, ~answered.all(axis=0)]]), scores


def _scorings(data: Dataset) -> Iterator[_Scoring]:
    kinds = [data]
    if not data.observed.all():
        kinds.append(data.scored_wrong(not_reached=True))
    if data.score.min(initial=0) < OMITTED:
        kinds.append(data.scored_wrong(not_reached=False))
    for scored in kinds:
        yield (estimate := _mean_residual(scored))
        kept = scored.select(scored.observed)
        most = np.bincount(kept.person, data.top_scores[kept.item], data.n_persons)
        yield _Scoring(ratio(scored.sum_scores(), most), np.nan)
    yield _Scoring(np.where(np.isnan(estimate.values), np.nan, data.sum_scores()), np.nan)


def _mean_residual(data: Dataset) -> _Scoring:
    """Each person's mean distance from the items' means, with reversed items turned round.

    Its error variance is that of a mean, so that without gaps the reliability is Cronbach's alpha.
    """
    means, signs = item_means(data), np.ones(data.n_items)
    values, squares, counts = np.zeros((3, data.n_persons))
    for _ in range(_MOST_TURNS + 1):
        products, spreads = np.zeros((2, data.n_items))
        for part in residuals(data, means, signs):
            sums, counts[part.persons] = part.sums(part.values), part.sums()
            values[part.persons] = own = ratio(sums, counts[part.persons])
            squares[part.persons] = part.sums((part.values - own[part.person]) ** 2)
            with_rest = part.values * (sums[part.person] - part.values)
            products += np.bincount(part.item, with_rest, data.n_items)
            spreads += np.bincount(part.item, with_rest**2, data.n_items)
        if not (turned := products < -2 * np.sqrt(spreads)).any():
            break
        signs[turned] *= -1
    several = counts > 1
    if several.sum() < 2 or not (variance := values[several].var()):
        return _Scoring(values, np.nan)
    errors = squares[several] / (counts * (counts - 1))[several]
    return _Scoring(values, 1 - errors.mean() / variance)


def derived_columns(columns: Table, evidence: Evidence, titles: Mapping[str, str]) -> list[str]:
    """The columns that their names or the data show to be computed from the scores."""
    found = set(filter(_ESTIMATE.fullmatch, columns))
    found |= {name for name in columns if _ESTIMATE_TITLE.search(titles.get(name, ""))}
    sample = {n: widened(c[evidence.rows]) for n, c in columns.items() if not GROUP.fullmatch(n)}
    sample |= {
        n: c.clip(-_LARGEST, _LARGEST) for n, c in sample.items() if not isinstance(c, Factor)
    }

    def undecided() -> Table:
        return {name: column for name, column in sample.items() if name not in found}

    found |= {n for n, c in undecided().items() if _follows_a_score(n, c, evidence.scorings)}
    found |= set(_sums_of_items(undecided(), evidence))
    found |= set(_addends(undecided(), evidence.data.sum_scores()))
    found |= set(_ranges_of([sample[name] for name in sample if name in found], undecided()))
    # The draws of a variable X stand beside each plausible value, as X_PV1.
    return [n for n in columns if n in found or _is_a_draw(n, columns, found)]


def _is_a_draw(name: str, columns: Table, estimates: set[str]) -> bool:
    variable, _, estimate = name.rpartition("_")
    return variable in columns and estimate in estimates and estimate[-1].isdigit()


def _numbers(column: Column, scores: np.ndarray | None) -> np.ndarray:
    """Numbers as they are. Categories are their persons' mean `scores`, or else their codes."""
    if not isinstance(column, Factor):
        return column
    codes, size = np.maximum(column.codes + 1, 0), len(column.levels) + 1
    means = np.arange(size, dtype=float)
    if scores is not None:
        known = ~np.isnan(scores)
        means = group_means(codes[known], scores[known], size)
    means[0] = np.nan
    return means[codes]


def _pairs(column: Column, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and the scores where both are known, centred, and turned to rise together."""
    values = _numbers(column, scores)
    known = ~np.isnan(values + scores)
    values, scores = values[known], scores[known]
    if len(values):
        values, scores = values - values.mean(), scores - scores.mean()
    return values if values @ scores >= 0 else -values, scores


def _follows_a_score(name: str, column: Column, scorings: list[_Scoring]) -> bool:
    """Whether a column is a function of a total, or too close to one for an outside variable."""
    sizes = np.unique(_numbers(column, None)[~is_missing(column)], return_counts=True)[1]
    unusual = sizes.sum() - sizes.max(initial=0)  # the persons outside the commonest level
    levels = len(sizes) if isinstance(column, Factor) else 2
    for scoring in scorings:
        values, scores = _pairs(column, scoring.values)
        spreads = (values @ values) * (scores @ scores)
        share = (values @ scores) ** 2 / spreads if spreads else 0.0
        if 4 * share * len(values) <= unusual:
            continue
        if _is_a_step_function(name, values, scores):
            return True
        if not scoring.reliability > _LEAST_RELIABILITY:
            continue
        df = len(values) - levels
        if _exceeds(1 - (1 - share) * (len(values) - 1) / max(df, 1), scoring.reliability, df):
            return True
        # A pass mark cannot correlate highly, but it can as highly as its two values allow.
        attained = (values @ scores / (np.sort(values) @ np.sort(scores))) ** 2
        enough = unusual >= max(_FEWEST_TO_COMPARE, 10 * levels)
        if enough and attained > max((1 + scoring.reliability) / 2, _INSIDE**2):
            return True
    return False


def _exceeds(share: float, ceiling: float, df: int) -> bool:
    """Whether an R squared is too near its `ceiling` for an outside variable, by Fisher's z."""
    if df < 2 or share <= _INSIDE**2 * ceiling:
        return False
    found, outside = math.sqrt(min(share, 1 - _EXACT**1.5)), _OUTSIDE * math.sqrt(ceiling)
    return (math.atanh(found) - math.atanh(outside)) * math.sqrt(df - 1) > _STANDARD_ERRORS


def _is_a_step_function(name: str, values: np.ndarray, scores: np.ndarray) -> bool:
    """Whether the values never fall as the scores rise, in more persons than chance explains."""
    scores = scores.round(9)
    steps = np.diff(values[np.lexsort((-values, scores))])
    if (steps < 0).any():
        return False
    sizes = np.unique(values, return_counts=True)[1].tolist()
    orders = math.lgamma(len(values) + 1) - sum(math.lgamma(size + 1) for size in sizes)
    as_good = math.lgamma(min(len(sizes), MOST_VALUES // 2) + 1)  # categories have no order
    return as_good - orders < math.log(_CHANCE_IF_NAMED if _OF_A_RESULT.search(name) else _CHANCE)


def _ranges_of(results: list[Column], columns: Table) -> Iterator[str]:
    """The columns whose few levels are ranges of one of the `results`, as benchmarks are."""
    numbers = [c for c in results if not isinstance(c, Factor) and len(np.unique(c)) > MOST_VALUES]
    orders = [np.flatnonzero(~np.isnan(result))[:_TRIAL_PERSONS] for result in numbers]
    orders = [rows[np.argsort(result[rows])] for rows, result in zip(orders, numbers, strict=True)]
    for name, column in columns.items():
        values = _numbers(column, None)
        trials = (values[rows][~np.isnan(values[rows])] for rows in orders)
        few_steps = (np.count_nonzero(np.diff(trial)) < MOST_VALUES for trial in trials)
        if any(_is_a_step_function(name, *_pairs(column, r)) for r in compress(numbers, few_steps)):
            yield name


def _sums_of_items(columns: Table, evidence: Evidence) -> Iterator[str]:
    """The columns that a regression on the items explains, such as subscores.

    What the pattern of gaps explains does not count, for a school year may decide the booklet.
    """
    if not columns or evidence.data.n_items > _MOST_ITEMS:
        return
    estimate = evidence.estimate[evidence.rows]
    numbers = np.column_stack([_numbers(column, estimate) for column in columns.values()])
    known = ~np.isnan(numbers)
    answered, scores = evidence.cells
    # One regression with the gaps at the mean finds the few columns that deserve their own.
    counts = np.maximum(known.sum(axis=0), 1)
    filled = np.where(known, numbers - np.nansum(numbers, axis=0) / counts, 0.0)
    rough, _ = _explained(filled, answered, scores)
    for k in np.flatnonzero(rough > 0.5 * counts / len(known)).tolist():
        rows = known[:, k]
        share, df = _explained(filled[rows, k : k + 1], answered[rows], scores[rows])
        if _exceeds(share[0], 1.0, df):
            yield list(columns)[k]


def _explained(values: np.ndarray, given: np.ndarray, added: np.ndarray) -> tuple[np.ndarray, int]:
    """Each column's adjusted partial R squared on `added` beyond `given`, and its residual df."""
    before, df_before = _residual_variances(values, given)
    after, df = _residual_variances(values, np.column_stack([given, added]))
    left = before > 0.01 * values.var(axis=0)
    return np.where(left & (df_before > df > 0), 1 - after / np.where(left, before, 1), 0.0), df


def _residual_variances(values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, int]:
    gram = predictors.T @ predictors
    coefficients, _, rank, _ = np.linalg.lstsq(gram, predictors.T @ values, rcond=1e-11)
    df = len(values) - int(rank)
    return np.sum((values - predictors @ coefficients) ** 2, axis=0) / max(df, 1), df


def _addends(columns: Table, total: np.ndarray) -> list[str]:
    """Of a few columns that add up to the total: its parts, or else the last, such as a gain."""
    numbers = {n: c for n, c in columns.items() if not isinstance(c, Factor)}
    numbers = {name: column for name, column in numbers.items() if np.isnan(column).mean() < 0.5}
    if len(numbers) < 2:
        return []
    names, matrix = list(numbers), np.column_stack(list(numbers.values()))
    unused = np.nan_to_num(matrix - np.nanmean(matrix, axis=0))
    residual, chosen = total - total.mean(), []
    for _ in range(min(_MOST_ADDENDS, len(names))):  # forward selection
        lengths = np.einsum("pk,pk->k", unused, unused) + _EXACT
        chosen.append(best := int(np.argmax((residual @ unused) ** 2 / lengths)))
        direction = unused[:, best] / np.sqrt(lengths[best])
        unused -= np.outer(direction, direction @ unused)
        residual = residual - direction * (direction @ residual)
    rows = ~np.isnan(matrix[:, chosen]).any(axis=1)
    if rows.sum() < 2 * len(chosen) + 2 or not np.ptp(total[rows]):
        return []
    centred, target = matrix[rows][:, chosen], total[rows] - total[rows].mean()
    centred = centred - centred.mean(axis=0)
    slopes = np.linalg.lstsq(centred, target)[0]
    if np.var(target - centred @ slopes) > 1e-3 * target.var():
        return []
    needed = sorted(np.array(chosen)[abs(slopes) * centred.std(axis=0) > 0.05 * target.std()])
    are_parts = not ((matrix[:, needed] < 0) | (matrix[:, needed] > total[:, None])).any()
    return [names[k] for k in (needed if are_parts else needed[-1:])]
