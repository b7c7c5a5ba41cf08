"""What `pv` and `advise --by` share: fixed items, and the regression on the background."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from itemgaps.api.irt_sample import Sample, checked_model, read_sample
from itemgaps.api.irt_tables import given_items
from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.models.conditioning.regression import Regression, regress
from itemgaps.models.predictors import Predictors
from itemgaps.wording import some


@dataclass(frozen=True, eq=False)
class Conditioning:
    """A sample, its items, and the latent regression on its dummy-coded background."""

    sample: Sample
    items: ItemParameters
    calibrated_here: bool
    regression: Regression

    @classmethod
    def of(
        cls, sample: Sample, given: ItemParameters | None, model: str | None, priors: bool | None
    ) -> Conditioning:
        """Without `given` items, calibrate them first, ignoring the background."""
        if given:
            items = _matched(given, sample.data.item_names)
        else:
            items = sample.calibrate(checked_model(model or "2pl"), priors).items
        predictors = Predictors.of(sample.background, sample.weights)
        return cls(
            sample, items, not given, regress(sample.data, items, predictors, sample.weights)
        )

    def notes(self) -> Iterator[str]:
        items, regression = self.items, self.regression
        if self.calibrated_here:
            yield f"The items were calibrated on this file ({items.model}), and then held fixed."
        yield from self.sample.notes(items)
        if unused := items.names[items.top_scores == 0].tolist():
            yield f"Not used, as they have no estimate: {some(unused)}."
        if regression.shrunk_names:
            yield (
                f"The scores set no bound on the effect of {some(regression.shrunk_names)}, which "
                "has a weak prior: one of its groups has all answers right, all wrong, or none."
            )


def read_for_conditioning(
    data: Data, layout: Mapping[str, Any], model: str | None, parameters: Any, **options: Any
) -> tuple[Sample, ItemParameters | None]:
    """The sample, and the items if the user gave them. `options` are those of `read_sample`."""
    if model and parameters is not None:
        raise InputError(
            "Give --parameters to use known items or --model to estimate them, not both."
        )
    given = given_items(parameters)
    partial = given.b.shape[1] > 1 if given else checked_model(model or "2pl") in PARTIAL_CREDIT
    return read_sample(data, layout, partial_credit=partial, **options), given


def _matched(items: ItemParameters, names: np.ndarray) -> ItemParameters:
    if absent := names[~np.isin(names, items.names)].tolist():
        raise InputError(
            f"The item parameters have no row for {some(absent)}. Add them, or name the item "
            "columns to use with --items."
        )
    return items.for_names(names)
