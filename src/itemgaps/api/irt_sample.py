"""A user's file as `calibrate`, `pv` and `advise --by` see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, Dataset, Factor, Table
from itemgaps.data.items import ItemParameters
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import EstimationError, InputError, unknown
from itemgaps.files.default_background import default_background
from itemgaps.files.formats.read import Data
from itemgaps.files.load import Loaded, load
from itemgaps.formula.matrix import as_factor
from itemgaps.limits import check_size
from itemgaps.models.irt.calibration import Calibration, calibrate, default_priors
from itemgaps.models.predictors import unit_weights
from itemgaps.options import ItemModel, Names
from itemgaps.wording import counted, some

# Items times the square of the number of scores, to which memory is proportional.
_MOST_CURVES = 1_000_000
_SCORED_WRONG = {
    "none": "Gaps in the scores are skipped.",
    "omitted": "Omitted responses are scored wrong; not-reached ones are skipped.",
    "all": "Omitted and not-reached responses are scored wrong.",
}


@dataclass(frozen=True, eq=False)
class Sample:
    """The scores as they are analysed, with weights of mean 1 and the background variables."""

    loaded: Loaded
    data: Dataset
    weights: np.ndarray
    background: Table
    weight_name: str | None
    wrong: str

    @property
    def answered(self) -> np.ndarray:
        """The number of scores of each person."""
        bounds = np.arange(self.data.n_persons + 1, dtype=np.int32)
        given = np.diff(np.searchsorted(self.data.person, bounds))
        return given - np.bincount(self.data.person[self.data.gaps], minlength=len(given))

    def select(self, keep: np.ndarray) -> Sample:
        """Only the persons under `keep`."""
        return replace(
            self,
            data=self.data.select_persons(keep),
            weights=_normalised(self.weights[keep], self.weight_name),
            background={name: column[keep] for name, column in self.background.items()},
        )

    def calibrate(self, model: str, priors: bool | None, **options: Any) -> Calibration:
        """Calibrate the items. Estimates that did not converge are never returned."""
        fit = calibrate(
            self.data, model, default_priors(model, priors), weights=self.weights, **options
        )
        if not fit.items.converged:
            raise EstimationError(
                f"The {model} calibration did not converge in {fit.iterations} iterations. Try "
                "priors (--priors) or a simpler model, or leave out items with few answers."
            )
        return fit

    def notes(self, items: ItemParameters) -> Iterator[str]:
        """What a reader of any result should know about the sample."""
        weighted = f" Persons are weighted by {self.weight_name}." if self.weight_name else ""
        yield _SCORED_WRONG[self.wrong] + weighted
        if silent := int(np.sum(self.answered == 0)):
            yield f"With no score, the ability of {counted(silent, 'person')} is only predicted."
        if reversed_items := items.names[items.a < 0].tolist():
            yield f"Able persons do worse on {some(reversed_items)}: check the scoring key."


def read_sample(
    data: Data,
    layout: Mapping[str, Any],
    *,
    variables: list[Names],
    categorical: list[Names],
    weights: str | None,
    wrong: str,
    partial_credit: bool,
    choose: bool = False,
) -> Sample:
    """Read the file. The background is the `variables`, then the `categorical` ones.

    With `choose`, it is taken from the file's columns instead.
    """
    if wrong not in _SCORED_WRONG:
        raise unknown("value of --wrong", wrong, _SCORED_WRONG)
    wanted = _entries([*variables, *categorical])
    columns = [*wanted, *_entries([weights])]
    options: dict[str, Any] = {"columns": columns, "labels": listed(categorical)}
    options["every_column"] = choose
    loaded = load(data, Layout.of(layout), partial_credit=partial_credit, **options)
    chosen: Table = {}
    if choose:
        loaded, chosen = default_background(loaded, columns, clusters=False)
    scores = _scored(loaded, wrong)
    n_scores = int(scores.score.max()) + 1
    what = f"items with scores up to {n_scores - 1}"
    check_size(
        scores.n_items, _MOST_CURVES // max(n_scores, 2) ** 2, what, "Use fewer, or merge scores."
    )
    if varying := [name for name in loaded.covariates if name not in scores.persons]:
        raise InputError(f"{some(varying)} must have one value for each person, but has several.")
    factors = select_columns(_entries(categorical), scores.persons)
    background = {
        name: as_factor(scores.persons[name]) if name in factors else scores.persons[name]
        for name in select_columns(wanted, scores.persons)
    }
    return Sample(loaded, scores, _weights(scores, weights), chosen or background, weights, wrong)


def checked_model(model: str) -> str:
    """The model's name, in lower case."""
    if model.lower() not in get_args(ItemModel):
        raise unknown("model", model, get_args(ItemModel))
    return model.lower()


def _entries(options: list[Names]) -> list[str]:
    return [
        entry
        for names in options
        for entry in ([names] if isinstance(names, str) else () if names is None else names)
    ]


def _scored(loaded: Loaded, wrong: str) -> Dataset:
    if wrong == "none":
        return loaded.data
    data = loaded.with_gaps()
    skipped = (data.score == NOT_REACHED) & (wrong == "omitted")
    return data.with_scores(np.where(skipped, data.score, np.maximum(data.score, 0)))


def _weights(data: Dataset, name: str | None) -> np.ndarray:
    if name is None:
        return unit_weights(None, data.n_persons)
    column = data.person_column(name)
    if isinstance(column, Factor):
        raise InputError(f"The weights {name!r} must be numbers, but hold {some(column.levels)}.")
    if bad := int(np.sum(~np.isfinite(column) | (column < 0))):
        raise InputError(
            f"The weight {name!r} is missing or negative for {counted(bad, 'person')}. Give each a "
            "weight: 0 leaves a person out of the estimates."
        )
    return _normalised(column, name)


def _normalised(weights: np.ndarray, name: str | None) -> np.ndarray:
    if not weights.any():
        raise InputError(f"Every weight in {name!r} is 0.")
    return unit_weights(weights, len(weights))
