"""The calibrate stage: the item parameters of each replication."""

import dataclasses
from typing import Any

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.data.items import ItemParameters
from itemgaps.study.records import Record
from itemgaps.study.stages.ampute import amputed_records
from itemgaps.study.stages.batch import Batch, Call
from itemgaps.study.stages.data_records import to_dataset
from itemgaps.study.stages.failures import Failure, attempt


def calibrate(batch: Batch, calibration: Call) -> None:
    """Estimate the items of each replication."""

    def estimate(data: Record) -> Record:
        return _items_record(calibration.function(to_dataset(data)))

    outcomes = (attempt(estimate, data) for data in amputed_records(batch))
    batch.write(o.record() if isinstance(o, Failure) else o for o in outcomes)


def _items_record(items: ItemParameters) -> Record:
    """Each field as an array."""
    parts = {field.name: getattr(items, field.name) for field in dataclasses.fields(items)}
    if named := parts.pop("named_scales"):
        parts |= {"scale": named.scale.codes, "scales": items.scales}
        parts |= {"means": items.means, "covariance": items.covariance}
    return Record({}, {name: np.asarray(part) for name, part in parts.items()})


def to_items(record: Record) -> ItemParameters:
    """The item parameters in a record of this stage."""
    fields: dict[str, Any] = {
        name: array if array.ndim else array.item() for name, array in record.arrays.items()
    }
    if "scales" not in fields:
        return ItemParameters(**fields)
    scale = Factor(fields.pop("scale"), tuple(fields.pop("scales").tolist()))
    population = fields.pop("means"), fields.pop("covariance")
    return ItemParameters(**fields).with_scales(scale, *population)
