"""A user's items calibrated or given, and the latent regression with them held fixed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from itemgaps.data.items import ItemParameters
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.files.given import check_all_given, given_for
from itemgaps.files.item_file import ItemFile, given_items
from itemgaps.files.sample import Sample, read_sample
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.irt.outliers import outlier_notes
from itemgaps.models.model import Model
from itemgaps.options import Calibrating, Conditioning
from itemgaps.own_data.calibration import calibrated, item_notes
from itemgaps.wording import option, some


@dataclass(frozen=True, eq=False)
class Measurement:
    """A sample with its items, which are `given` or else calibrated without the background."""

    sample: Sample
    calibrating: Calibrating
    given: ItemFile | None

    @classmethod
    def read(
        cls,
        data: Data,
        layout: Layout,
        calibrating: Calibrating,
        conditioning: Conditioning,
        choose: bool = False,
    ) -> Measurement:
        """Read the file and the items. With `choose`, the background is taken from the file."""
        if calibrating.model and conditioning.parameters is not None:
            raise InputError(
                f"Give {option('parameters')} to use known items or {option('model')} to estimate "
                "them, not both."
            )
        given = given_items(conditioning.parameters, conditioning.scaling)
        sample = read_sample(
            data,
            layout,
            conditioning,
            conditioning.background,
            calibrating=calibrating,
            choose=choose,
            given=given,
        )
        return cls(sample, calibrating, given)

    @cached_property
    def items(self) -> ItemParameters:
        if self.given is None:
            return calibrated(self.sample, self.calibrating).items
        check_all_given(self.given, self.sample.data)
        return given_for(self.given, self.sample.data)

    @cached_property
    def model(self) -> Model:
        return Model(items=self.items)

    @property
    def regression(self) -> Regression:
        """The regression on the background, with dummies for its missing values."""
        return self.model.regress(self.sample.data, self.sample.variables)

    def notes(self) -> Iterator[str]:
        items = self.items
        if self.given is None:
            yield f"The items were calibrated on this file ({items.model_name}), then held fixed."
        else:
            yield self.given.note
        yield from self.sample.notes()
        yield from item_notes(items)
        if unused := items.names[items.top_scores == 0].tolist():
            yield f"Not used, as they have no estimate: {some(unused)}."
        yield from outlier_notes(self.regression.background.capped)
        if shrunk := self.regression.shrunk_names:
            yield (
                f"The scores set no bound on the effect of {some(shrunk)}, which has a weak "
                "prior: one of its groups has all answers right, all wrong, or none."
            )
