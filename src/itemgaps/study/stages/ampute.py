"""The ampute stage: the gaps, stored as their difference from the complete data."""

from collections.abc import Iterator, Sequence

import numpy as np

from itemgaps.errors import InputError
from itemgaps.study.records import Record
from itemgaps.study.stages.batch import Batch, Call
from itemgaps.study.stages.data_records import (
    copied,
    data_record,
    difference,
    patched,
    to_dataset,
    to_truth,
    true_arrays,
)
from itemgaps.study.stages.data_summary import Drawn, missing_rates, write_summarised
from itemgaps.study.stages.failures import attempt, failure_in
from itemgaps.study.stages.named_rows import row
from itemgaps.study.stages.persons import rows_among


def ampute(batch: Batch, mechanisms: Sequence[Call], calibrated_after: int | None) -> None:
    """Make the gaps. Items are calibrated on the scores after the first `calibrated_after`."""

    def draw(replication: int, complete: Record) -> Drawn:
        copy = copied(complete)
        data, truth = to_dataset(copy), to_truth(copy)
        ids = data.persons[data.person_id]
        for position, mechanism in enumerate(mechanisms):
            late = calibrated_after is not None and position >= calibrated_after
            scores = data.score.copy() if late else None
            data = mechanism.function(data, truth, mechanism.rng(replication))
            if scores is not None and not np.array_equal(scores, data.score):
                raise InputError(
                    f"{mechanism.reference} changes scores, but its option `variable` says that it "
                    "hides only a background variable. Give the option another name."
                )
        record = data_record(data)
        if data.persons[data.person_id] is not ids:  # the truth follows the persons who are left
            rows = rows_among(data, to_dataset(complete))
            truths = true_arrays(complete).items()
            followed = {name: np.where(rows < 0, np.nan, values[rows]) for name, values in truths}
            record = Record(record.about, {**record.arrays, **followed})
        rates = missing_rates(to_dataset(record), to_dataset(complete))
        return difference(record, complete), {"rates": row(rates)}

    pairs = zip(batch.replications, batch.read("generate"), strict=True)
    write_summarised(batch, (attempt(draw, k, record) for k, record in pairs))


def amputed_records(batch: Batch) -> Iterator[Record]:
    """Each replication's data with its gaps, or its failure."""
    for complete, gaps in zip(batch.read("generate"), batch.read_any("ampute"), strict=True):
        if gaps is None:
            yield complete
        else:
            yield gaps if failure_in(gaps) else patched(complete, gaps)
