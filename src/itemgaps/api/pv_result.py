"""What `pv` returns: the file with its plausible values, a regression, and what it rests on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import incomplete, is_missing
from itemgaps.errors import InputError
from itemgaps.files.drawn_variable import DrawnVariable
from itemgaps.files.formats.lazy import LazyTable
from itemgaps.files.read_as import Reading
from itemgaps.models.population.rates import RATES
from itemgaps.options import Shifting
from itemgaps.own_data.methods import shift_note
from itemgaps.own_data.named_regression import NamedRegression
from itemgaps.own_data.plausible_values import Drawn
from itemgaps.result import Block, Result
from itemgaps.wording import counted, option, some

_MOST_INCOMPLETE_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleValues(Result):
    """`frame` has the file's persons with `PV1`, ... (`NAME_PV1`, ... for several scales), and for
    each incomplete variable X that was drawn, `X_PV1`, .... `tidy()` is the latent regression.

    `conditioned_on` names the predictors of the draws. `metric` has each scale's intercept and
    slope, which turned logits into the reported values.
    """

    table: LazyTable
    method: str
    names: list[str]
    regression: pd.DataFrame
    correlations: pd.DataFrame
    conditioned_on: list[str]
    metric: dict[str, dict[str, float]]
    missing: pd.DataFrame
    notes: list[str]
    reading: Reading
    path: str | Path | None

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.table.frame()

    def tidy(self) -> pd.DataFrame:
        """The coefficients, and last the residual variance. Several scales follow each other."""
        return self.regression.copy()

    def to_dict(self) -> dict[str, Any]:
        tables = {"": self.regression}
        if "scale" in self.regression:
            by_scale = self.regression.groupby("scale", sort=False)
            tables = {str(name): table.drop(columns="scale") for name, table in by_scale}
        numbers = {name: _numbers(table) for name, table in tables.items()}
        several = {"scales": numbers, "correlations": self.correlations} if len(numbers) > 1 else {}
        return {
            "method": self.method,
            **next(iter(numbers.values())),
            **several,
            "converged": True,
            "n_persons": self.table.n_rows,
            "plausible_values": self.names,
            "conditioned_on": self.conditioned_on,
            "metric": self.metric or None,
            "missing": self.missing,
            "file": self.path and str(self.path),
            "notes": self.notes,
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        where = f"in .frame; {option('out', 'pv.csv')} writes them"
        if self.path:
            where = f"written to {self.path}"
        yield (
            f"{counted(len(self.names), 'plausible value')} ({some(self.names, 5)}) for "
            f"{counted(self.table.n_rows, 'person')}, {where}."
        )
        yield str(self.reading)
        yield self.regression
        yield self.correlations
        if len(self.missing) <= _MOST_INCOMPLETE_SHOWN:
            yield self.missing
        else:
            yield f"Of {len(self.missing):,} incomplete variables, these lack the most values:"
            yield self.missing.nlargest(_MOST_INCOMPLETE_SHOWN, "missing")
        yield "\n".join(self.notes)


def _numbers(regression: pd.DataFrame) -> dict[str, Any]:
    coefficients, variance = regression.iloc[:-1], regression.iloc[-1]
    return {
        "coefficients": coefficients.set_index("term").to_dict("index"),
        "variance": variance["estimate"],
        "variance_se": variance["se"],
    }


def result_of(
    drawn: Drawn,
    method: str,
    prefix: str,
    metric: tuple[float, float] | None,
    shifting: Shifting,
    path: str | Path | None,
) -> PlausibleValues:
    """The draws on the `metric`, a mean and an SD, with all that is said of them."""
    scales, measurement = drawn.scales, drawn.measurements[0]
    moved = drawn.metric(*metric) if metric else (np.zeros(len(scales)), np.ones(len(scales)))
    regression = NamedRegression(drawn)
    columns = _ability_columns(drawn.rescaled(*moved), prefix)
    treatment = shift_note(shifting, drawn.wrong) if shifting.shifts else ""
    table = _table(drawn, columns, prefix)
    written = [own for name in drawn.completed if (own := f"{name}_{prefix}1") in table.columns]
    notes = [*measurement.notes(treatment), *regression.notes(), *_model_notes(drawn, written)]
    notes += drawn.notes
    lines = list(zip(scales, *moved, strict=True)) if metric else []
    notes += [
        f"The reported {name} is {a:.3f} + {b:.3f} times the items' scale." for name, a, b in lines
    ]
    if metric:
        weight, _ = measurement.sample.reporting_weights
        how = f"weighted by {weight}" if weight else "unweighted"
        notes.append(f"The metric's mean and SD are {how}.")
        if measurement.given:
            notes.append(
                "They are this sample's, which hides any difference from the sample of the given "
                f"items. To compare the two, leave out {option('metric')}."
            )
    return PlausibleValues(
        table=table,
        method=method,
        names=list(columns),
        regression=regression.table(*moved),
        correlations=_correlations(drawn),
        conditioned_on=_predictors(drawn),
        metric={name: {"intercept": a, "slope": b} for name, a, b in lines},
        missing=_missing(drawn),
        notes=notes,
        reading=measurement.sample.loaded.reading,
        path=path,
    )


def _ability_columns(drawn: Drawn, prefix: str) -> dict[str, Any]:
    stems = [f"{name}_{prefix}" for name in drawn.scales] if len(drawn.scales) > 1 else [prefix]
    return {
        f"{stem}{m}": draw.abilities[k]
        for k, stem in enumerate(stems)
        for m, draw in enumerate(drawn.draws, 1)
    }


def _table(drawn: Drawn, abilities: dict[str, Any], prefix: str) -> LazyTable:
    """The file's persons with the plausible values, and the draws of each variable."""
    sample, columns = drawn.measurements[0].sample, dict(abilities)
    persons = sample.loaded.person_columns()
    for name in filter(persons.place.__contains__, drawn.completed):
        if f"{name}_{prefix}1" in abilities:
            raise InputError(f"A scale and a column are both called {name!r}. Rename the scale.")
        variable = DrawnVariable(
            drawn.conditions.background[name],
            persons.series(persons.place[name])[sample.kept],
            sample.loaded.covariates.get(name),
        )
        for m, draw in enumerate(drawn.draws if variable.has_gaps else (), 1):
            columns[f"{name}_{prefix}{m}"] = variable.cells(draw.completed.drawn[name])
    remedy = f"Choose another {option('prefix')} for the plausible values."
    return sample.with_columns(columns, remedy)


def _missing(drawn: Drawn) -> pd.DataFrame:
    """The number and share of each incomplete variable's missing values."""
    background = drawn.measurements[0].background
    names = incomplete(background)
    counts = np.array([is_missing(background[name]).sum() for name in names], dtype=int)
    rates = counts / drawn.draws[0].abilities.shape[1]
    return pd.DataFrame({"variable": names, "missing": counts, "rate": rates})


def _correlations(drawn: Drawn) -> pd.DataFrame:
    """The weighted correlation of each pair of scales, averaged over the draws."""
    names = np.array(drawn.scales)
    first, second = np.triu_indices(len(names), 1)
    values = np.array([_correlation(drawn, pair) for pair in np.column_stack([first, second])])
    return pd.DataFrame({"scale": names[first], "with": names[second], "correlation": values})


def _correlation(drawn: Drawn, pair: np.ndarray) -> float:
    both = drawn.tested[pair].all(axis=0)
    if not both.any():
        return np.nan
    weights = drawn.measurements[0].data.weights[both]
    spreads = [np.cov(draw.abilities[pair][:, both], aweights=weights) for draw in drawn.draws]
    return float(np.mean([own[0, 1] / np.sqrt(own[0, 0] * own[1, 1]) for own in spreads]))


def _predictors(drawn: Drawn) -> list[str]:
    """The variables and the rates of gaps, without those rates' logits."""
    variables = drawn.measurements[0].background
    return [name for name in drawn.conditions.background if name in variables or name in RATES]


def _model_notes(drawn: Drawn, written: list[str]) -> Iterator[str]:
    """`written` has the first column of each variable's draws."""
    conditions, predictors = drawn.conditions, _predictors(drawn)
    count = f" ({counted(len(predictors), 'predictor')})" if len(predictors) > 15 else ""
    if not conditions.only:
        held = f"{some(predictors, 15)}{count}" if predictors else "nothing: no column is usable"
        yield f"The plausible values are conditioned on {held}."
        sample = drawn.measurements[0].sample
        if (weight := sample.reporting_weights[0]) and not sample.measuring.weights:
            yield (
                f"Their model is weighted by {weight}, as `itemgaps summarise` will be. The items "
                f"and the regression above are not, unless you give {option('weights', weight)}."
            )
    elif predictors:
        yield (
            f"The plausible values are conditioned on {some(predictors, 15)} alone, so the effects "
            "of other variables, and of schools, come out too small."
        )
    else:
        yield "Without a background, every group difference comes out too small."
    if written:
        yield (
            f"Missing background values were drawn too ({written[0]}, ...), "
            "which assumes that they are missing at random, given ability and the other variables. "
            "`itemgaps summarise` forms subgroups from those columns."
        )
    elif not conditions.complete and incomplete(drawn.measurements[0].background):
        yield (
            "Missing background values were dummy coded, which can shift subgroup means. "
            f"`itemgaps advise` with {option('by')} shows by how much."
        )
