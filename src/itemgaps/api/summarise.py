"""Subgroup means, differences and regressions over plausible values or imputations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.analyse import survey
from itemgaps.analyse.survey import Design, Statistics
from itemgaps.api.draws import Draw, read_draws, tables_of
from itemgaps.api.impute import Imputations
from itemgaps.api.survey_design import Sampling
from itemgaps.data.dataset import Factor, is_missing
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files import guess
from itemgaps.formula.matrix import as_factor, model_matrix
from itemgaps.formula.parse import Formula, parse_formula
from itemgaps.inference.rubin import rubin
from itemgaps.inference.wald import pooled_wald, wald
from itemgaps.options import Names
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, some

MOST_GROUPS = 5000
_MISSING = "(missing)"


def summarise(
    data: Any,
    values: Names = None,
    *,
    by: Names = None,
    formula: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    jk_zone: str | None = None,
    jk_rep: str | None = None,
    jk_both: bool = False,
    replicates: Names = None,
    fay: float | None = None,
    replicate_factor: float | None = None,
    first_only: bool = False,
    progress: Progress | None = None,
    **layout: Any,
) -> Summary:
    """Pool the mean of an outcome, its means `by` groups, and a regression `formula`.

    `data` is a table whose `values` are plausible values (PV1, PV2, ... by default), or the
    tables of `impute`, whose outcome is each person's mean `score` by default. Standard errors
    follow `cluster`, TIMSS's `jk_zone` and `jk_rep`, or `replicates` with `fay` as in PISA.
    `first_only` takes the sampling variance from the first draw alone.

    >>> itemgaps.summarise(plausible_values, by="female", weights="weight", cluster="school")
    """
    sampling = Sampling(
        weights, cluster, jk_zone, jk_rep, jk_both, replicates, fay, replicate_factor
    )
    parsed = None if formula is None else parse_formula(formula)
    if parsed and parsed.groups:
        raise InputError("summarise fits no random intercepts. Use --cluster, or `itemgaps fit`.")
    if parsed and not parsed.terms:
        raise InputError(f"The formula {formula!r} has no term to estimate.")
    used = [*listed(by), *sampling.columns, *(parsed.columns() if parsed else ())]
    tables = tables_of(data)
    options = data.layout if isinstance(data, Imputations) and not layout else Layout.of(layout)
    draws = read_draws(tables, values, parsed and parsed.response, used, options)
    analyses: list[_Analysis] = []
    for draw in draws:
        if len(tables) > 1 or not analyses:
            design, source_of_errors = sampling.design(draw.table)
        analyses.append(_Analysis(draw, design, select_columns(by, draw.table.names), parsed))
        if progress and len(tables) > 1:
            progress(len(analyses), len(tables))
    first = analyses[0]
    notes = [*first.notes, f"Standard errors: {source_of_errors}."]
    unused = guess.named(guess.WEIGHT, draw.table.names)
    if weights or unused:
        notes.append(f"Weights: {weights or f'none. To weight, use --weights {unused[0]}'}.")
    means, differences, regression = (
        _pooled([getattr(analysis, part) for analysis in analyses], first_only)
        for part in ("means", "differences", "coefficients")
    )
    if means["se"].isna().any():
        notes.append("A group with one person, or in one cluster or replicate, has no SE.")
    outcome = list(dict.fromkeys(analysis.outcome for analysis in analyses))
    means = means.drop(columns=["t", "p"])
    return Summary(outcome, len(analyses), means, differences, regression, notes)


def _rows(statistics: Statistics, **labels: Any) -> pd.DataFrame:
    numbers = {"estimate": statistics.estimates, "variance": statistics.variances}
    return pd.DataFrame({**labels, **numbers, "df": statistics.df})


class _Analysis:
    """The estimates and sampling variances of one draw, as tables."""

    def __init__(self, draw: Draw, design: Design, by: list[str], formula: Formula | None) -> None:
        self.outcome = draw.outcome
        table, values = draw.table, draw.values()
        known = ~np.isnan(values) & (design.weights > 0)
        if not known.any():
            raise InputError(f"{draw.outcome!r} has no values.")
        left_out = {**table.left_out, "no outcome, or no weight": int((~known).sum())}
        self.notes = [*table.notes]
        self.notes += [f"Left out {counted(n, 'row')}: {why}." for why, n in left_out.items() if n]
        everyone = Factor(np.zeros(len(values), dtype=np.intp), ("all",))
        parts = [_subgroups("overall", everyone, 0.0, values, known, design)]
        for name in by:
            parts.append(_subgroups(name, *self._grouping(draw, name), values, known, design))
        self.means = pd.concat([means for means, _ in parts], ignore_index=True)
        self.differences = pd.concat([rows for _, rows in parts], ignore_index=True)
        self.coefficients = pd.DataFrame()
        if formula:
            self.coefficients = self._regression(draw, formula, values, known, design)

    def _grouping(self, draw: Draw, name: str) -> tuple[Factor, float]:
        """The groups of this draw, and the variable's missing rate before any draws."""
        given = used = draw.covariate(name, label=True)
        self.notes += given.notes
        missing = is_missing(given.values)
        if (drawn := draw.drawn_name(name)) != name:
            used = draw.covariate(drawn, label=True)
            # A gap's code, which `pv` was told of, is a value that was never drawn.
            before, after = as_factor(given.values), as_factor(used.values)
            missing = np.append(~np.isin(before.levels, after.levels), True)[before.codes.clip(-1)]
            self.notes.append(f"Persons without {name} are grouped by its draws ({drawn}, ...).")
        groups = as_factor(used.values)
        if len(groups.levels) > MOST_GROUPS:
            raise InputError(
                f"{name!r} has {len(groups.levels):,} values; the limit is {MOST_GROUPS:,} groups. "
                "For a continuous variable use --formula."
            )
        return groups, float(missing.mean())

    def _regression(
        self, draw: Draw, formula: Formula, values: np.ndarray, known: np.ndarray, design: Design
    ) -> pd.DataFrame:
        names = draw.table.names
        labels = formula.label_columns(names)
        columns = {
            name: draw.covariate(draw.drawn_name(name), name in labels)
            for name in formula.columns(names)
        }
        self.notes += [note for c in columns.values() for note in c.notes if note not in self.notes]
        table = {name: column.values for name, column in columns.items()}
        coded = model_matrix(formula, table, known)
        used = coded.used
        if lacking := int(known.sum() - used.sum()):
            self.notes.append(f"The regression leaves out {counted(lacking, 'row')} with a gap.")
        if coded.aliased:
            self.notes.append(f"Dropped as aliased: {some(coded.aliased)}.")
        fitted = survey.regression(values[used], coded.matrix, design[used])
        return _rows(fitted, term=np.array(coded.names), n=used.sum())


def _subgroups(
    name: str, groups: Factor, rate: float, values: np.ndarray, known: np.ndarray, design: Design
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The means of a variable's levels, and their differences from the first level's."""
    codes = np.where(groups.codes < 0, len(groups.levels), groups.codes)[known]
    found, codes = np.unique(codes, return_inverse=True)
    levels = np.array([*groups.levels, _MISSING])[found]
    means, differences, n, sd = survey.group_means(values[known], codes, len(found), design[known])
    table = _rows(differences, variable=name, level=levels, reference=levels[0], missing_rate=rate)
    compared = table[(found > found[0]) & (found < len(groups.levels))]
    return _rows(means, variable=name, level=levels, n=n, sd=sd, missing_rate=rate), compared


def _pooled(draws: Sequence[pd.DataFrame], first_only: bool) -> pd.DataFrame:
    """Rubin's rules on tables with the same rows. Their other numbers are averaged."""
    first = draws[0]
    labels = [name for name in first if first[name].dtype.kind not in "iuf"]
    if not all(draw[labels].equals(first[labels]) for draw in draws):
        raise InputError("The draws differ in their groups or terms. Merge the rarest categories.")
    if first.empty:
        return pd.DataFrame()
    numbers = {n: np.array([draw[n] for draw in draws]) for n in first if n not in labels}
    estimates, variances, df = (numbers.pop(name) for name in ("estimate", "variance", "df"))
    pooled = rubin(estimates, variances[:1] if first_only else variances, df.mean(axis=0))
    columns = pooled_wald(pooled)
    if len(draws) == 1:
        columns = wald(pooled.estimate, pooled.se, df[0])
    others = {n: v[0] if (v == v[0]).all() else v.mean(axis=0) for n, v in numbers.items()}
    return first[labels].assign(**columns, **others)


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """Pooled `means`, `differences` from each variable's first level, and the `regression`."""

    outcome: list[str]
    draws: int
    means: pd.DataFrame
    differences: pd.DataFrame
    regression: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """All three tables, told apart by `statistic`."""
        tables = {
            "mean": self.means,
            "difference": self.differences,
            "coefficient": self.regression,
        }
        stacked = pd.concat({k: t for k, t in tables.items() if len(t)}, names=["statistic"])
        return stacked.reset_index("statistic").reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def blocks(self) -> Iterator[Block]:
        pooled = f", pooled over {self.draws} draws" if self.draws > 1 else ""
        yield "\n".join([f"Outcome: {some(self.outcome, 5)}{pooled}.", *self.notes])
        for title in ("Means", "Differences", "Regression"):
            if len(table := getattr(self, title.lower())):
                yield title
                yield table
