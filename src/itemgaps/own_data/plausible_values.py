"""Plausible values for a user's sample, and the regression that goes with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.analyse.latent_regression import as_estimates
from itemgaps.data.dataset import ABILITY, Column, Dataset, Factor, incomplete, is_missing
from itemgaps.inference.wald import pooled_table
from itemgaps.models.conditioning.regression import Regression
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.methods import run_method
from itemgaps.result import Progress
from itemgaps.wording import option, some

METHODS = {"joint": "joint_conditioning", "dummy": "dummy_coding"}


@dataclass(frozen=True, eq=False)
class Drawn:
    """The data sets of a conditioning method, in which it has drawn the variables `completed`."""

    measurement: Measurement
    sets: list[Dataset]
    completed: list[str]

    @cached_property
    def _fits(self) -> list[Regression]:
        """The regression on each completed background, or the one on the dummy codes."""
        if not self.completed:
            return [self.measurement.regression]
        model, variables = self.measurement.model, self.measurement.sample.variables
        return [model.regress(data, variables) for data in self.sets]

    def regression(self) -> pd.DataFrame:
        """The pooled coefficients, and last the residual variance."""
        table = pooled_table([as_estimates(fit) for fit in self._fits])
        # A variance's estimate is too skewed for a Wald test.
        table.loc[len(table) - 1, table.columns.intersection(["z", "t", "p"])] = np.nan
        return table

    def frame(self, prefix: str) -> pd.DataFrame:
        """The file's persons with the plausible values, and the draws of each variable."""
        sample = self.measurement.sample
        numbered = {f"{prefix}{m}": data for m, data in enumerate(self.sets, 1)}
        columns: dict[str, Any] = {label: data.persons[ABILITY] for label, data in numbered.items()}
        persons = sample.loaded.person_frame()[sample.kept] if self.completed else {}
        for name in self.completed:
            for label, data in numbered.items():
                cells = _cells(data.persons[name], sample.data.persons[name], persons[name])
                columns[f"{name}_{label}"] = cells
        remedy = f"Choose another {option('prefix')} for the plausible values."
        return sample.with_columns(columns, remedy)

    def missing(self) -> pd.DataFrame:
        """The number and share of each incomplete variable's missing values."""
        sample = self.measurement.sample
        names = incomplete(sample.background)
        counts = np.array([is_missing(sample.data.persons[n]).sum() for n in names], dtype=int)
        rates = counts / sample.data.n_persons
        return pd.DataFrame({"variable": names, "missing": counts, "rate": rates})

    def notes(self, prefix: str, chosen: bool) -> Iterator[str]:
        sample = self.measurement.sample
        yield from self.measurement.notes()
        if aliased := self._fits[0].predictors.aliased:
            yield f"Dropped, as other variables determine them: {some(aliased)}."
        if self.completed:
            yield (
                "Missing background values were drawn together with ability "
                f"({self.completed[0]}_{prefix}1, ...), which assumes that they are missing at "
                "random. Form subgroups from those columns."
            )
        elif incomplete(sample.background):
            yield (
                "Missing background values were dummy coded, which can shift subgroup means. "
                f"`itemgaps advise` with {option('by')} shows by how much."
            )
        background, categorical = option("background"), option("categorical")
        if not sample.variables:
            yield f"Without {background} variables, every group difference comes out too small."
        elif chosen:
            yield (
                f"Conditioned on {some(sample.variables, 15)}. The effects of other variables, and "
                f"of schools, come out too small: {background} and {categorical} set the model."
            )


def draw_plausible_values(
    measurement: Measurement, method: str, draws: int, seed: int, progress: Progress | None
) -> Drawn:
    """Run one of `METHODS` on the sample."""
    data, variables = measurement.sample.data, measurement.sample.variables
    settings = {"variables": variables}
    sets = list(
        run_method(METHODS[method], data, measurement.model, draws, seed, settings, progress)
    )
    completed = [name for name in variables if sets[0].persons[name] is not data.persons[name]]
    return Drawn(measurement, sets, completed)


def _cells(completed: Column, observed: Column, cells: pd.Series) -> Any:
    """A completed variable, in which a drawn level is spelled as the file spells it."""
    if isinstance(completed, Factor) and isinstance(observed, Factor):
        levels, examples = np.unique(observed.codes, return_index=True)
        return cells.array.take(examples[np.searchsorted(levels, completed.codes)])
    values = np.asarray(completed)
    whole = np.all(values % 1 == 0) and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values
