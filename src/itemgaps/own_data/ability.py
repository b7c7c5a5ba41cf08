"""A user's items calibrated or given, and the latent regression with them held fixed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.grouped import totals
from itemgaps.data.items import ItemParameters
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.answering import ANSWERING
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.source import Source
from itemgaps.files.given import check_all_given, given_for
from itemgaps.files.item_file import ItemFile, given_items
from itemgaps.files.sample import Sample, read_sample
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.model import Model
from itemgaps.models.population.countries import Countries
from itemgaps.options import Calibrating, Conditioning, entries
from itemgaps.own_data.calibration import calibrated
from itemgaps.own_data.checks.direction import naming_reversed_items, negative_slope_notes
from itemgaps.own_data.checks.flags import sentences
from itemgaps.own_data.checks.item_checks import ItemChecks
from itemgaps.own_data.linking import linking
from itemgaps.own_data.omitting import omitting_notes
from itemgaps.own_data.restrictions import with_freed_items
from itemgaps.own_data.untested import Untested
from itemgaps.wording import option, some


@dataclass(frozen=True, eq=False)
class Measurement:
    """A sample with its items, which are `given` or else calibrated here.

    With `only`, plausible values rest on the named variables alone. `scores` replace the sample's.
    """

    sample: Sample
    calibrating: Calibrating
    given: ItemFile | None
    only: bool
    scores: Dataset | None = None

    @classmethod
    def read(
        cls,
        data: Data | Source,
        layout: Layout,
        calibrating: Calibrating,
        conditioning: Conditioning,
    ) -> Measurement:
        """Read the file and the items. Unless `only`, the sample has every usable column."""
        if calibrating.model and conditioning.parameters is not None:
            raise InputError(
                f"Give {option('parameters')} to use known items or {option('model')} to estimate "
                "them, not both."
            )
        given = given_items(conditioning.parameters, conditioning.scaling)
        named = conditioning.background, conditioning.categorical
        only = conditioning.only or (named[0] is not None and not any(entries(*named)))
        sample = read_sample(
            data,
            layout,
            conditioning,
            conditioning.background,
            calibrating=calibrating,
            choose=not only,
            given=given,
        )
        return cls(sample, calibrating, given, only)

    def treated(self, wrong: str = "none", propensity: bool = False) -> Measurement:
        """The same file with another treatment of its gaps."""
        return replace(self, sample=self.sample.treated(wrong, propensity))

    @cached_property
    def data(self) -> Dataset:
        return self.scores or with_freed_items(self.sample.data, self.sample)

    @property
    def with_gaps(self) -> Dataset:
        """The same items and persons, with every gap that could be scored wrong."""
        return with_freed_items(self.sample.with_gaps, self.sample)

    @cached_property
    def regressors(self) -> list[str]:
        """The named variables, but for those whose effect the design cannot show."""
        design = linking(self.sample)
        unusable = {*design.routes, *design.unlinked(self.sample.background)}
        return [name for name in self.sample.variables if name not in unusable]

    @property
    def background(self) -> Table:
        """The variables that plausible values are conditioned on: the named ones first."""
        sample, design = self.sample, linking(self.sample)
        named = self.data.background([*entries(sample.measuring.group), *self.regressors])
        others = {**design.deciding, **self.data.background([*sample.variables, *sample.others])}
        kept = {name: column for name, column in others.items() if name not in design.routes}
        return named if self.only else {**named, **kept}

    @cached_property
    def untested(self) -> Untested:
        """Among the countries, and the groups of the variables that decide the booklet."""
        background, deciding = self.background, linking(self.sample).deciding
        groupings = {name: column for name, column in deciding.items() if name in background}
        if self.data.scale and (countries := Countries.of(background)):
            groupings = {countries.name: countries.column} | groupings
        return Untested.among(self.data, groupings)

    @cached_property
    def _calibrated_on(self) -> Sample:
        """The sample, less the groups whose effect on a scale a calibration could not estimate,
        provided that the others took and link all the items."""
        sample = self.sample
        whole = ~Untested.among(sample.data, linking(sample).deciding).persons.any(axis=0)
        if whole.all() or not whole.any():
            return sample
        kept = sample.kept.copy()
        kept[kept] = whole
        rest = replace(sample, kept=kept)
        same_items = np.array_equal(_answered_items(rest.data), _answered_items(sample.data))
        return rest if same_items and not linking(rest).sets else sample

    @cached_property
    def _calibration(self) -> Calibration:
        sample = self._calibrated_on
        scores = self.scores and self.scores.select_persons(sample.kept[self.sample.kept])
        with naming_reversed_items(sample.everyone):
            return calibrated(sample, self.calibrating, scores=scores)

    @cached_property
    def items(self) -> ItemParameters:
        if self.given is None:
            return self._calibration.items
        check_all_given(self.given, self.data)
        return given_for(self.given, self.data)

    @cached_property
    def model(self) -> Model:
        return Model(items=self.items)

    @property
    def regression(self) -> Regression:
        """The first scale's regression on the named variables, with dummies for their gaps."""
        return self.model.scales[0].regress(self.data, self.regressors)

    def notes(self, treatment: str = "") -> Iterator[str]:
        items = self.items
        if self.given is None:
            yield f"The items were calibrated on this file ({items.model_name}), then held fixed."
            if self._calibrated_on is not self.sample:
                yield "The calibration is without the groups that lack a scale."
            yield from self._calibration.notes
        else:
            yield self.given.note
        yield from self.sample.notes(treatment)
        named = self.data.background(entries(self.sample.measuring.group, self.sample.variables))
        yield from linking(self.sample).notes(named)
        yield from omitting_notes(items, self.data)
        if self.given is None:
            yield from sentences(ItemChecks(self._calibration, self._calibrated_on).by_direction)
        else:
            yield from negative_slope_notes(items)
        if unused := items.names[(items.top_scores == 0) & (items.scale != ANSWERING)].tolist():
            yield f"Not used, as they have no estimate: {some(unused)}."


def _answered_items(data: Dataset) -> np.ndarray:
    return totals(data.item[data.observed], data.n_items) > 0
