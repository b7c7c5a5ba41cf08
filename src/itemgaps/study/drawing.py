"""The stages that make the data: generate and ampute."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.study.failures import Failure, attempt
from itemgaps.study.job import Batch, Call
from itemgaps.study.rates import missing_rates
from itemgaps.study.records import Record
from itemgaps.study.sheets import Sheet, row, stack
from itemgaps.study.stored import copied, data_record, difference, to_dataset, to_truth

Drawn = tuple[Record, dict[str, Sheet]]
"""A replication's data, and its row of each of the summary's sheets."""

ABSENT = {"truth": np.nan, "checks": np.nan, "rates": 0.0}
"""The sheets of a summary, and what stands in each for a name that a replication lacks."""


def generate(batch: Batch, population: Call, study_stream: str) -> None:
    """Draw the complete data of each replication."""
    once = replace(population, stream=study_stream)

    def draw(replication: int) -> Drawn:
        drawn = population.function(population.rng(replication), once.rng(0))
        if not (isinstance(drawn, tuple) and len(drawn) == 2 and isinstance(drawn[1], Truth)):
            raise TypeError("A population returns a Dataset and a Truth.")
        data, truth = drawn
        record = data_record(data, truth)
        stored = to_dataset(record)
        rates = missing_rates(stored, stored)
        numbers = {"truth": truth.values, "checks": truth.checks, "rates": rates}
        return record, {name: row(values) for name, values in numbers.items()}

    _write(batch, (attempt(draw, replication) for replication in batch.replications))


def ampute(batch: Batch, mechanisms: Sequence[Call], calibrated_after: int | None) -> None:
    """Make the gaps. Items are calibrated on the scores after the first `calibrated_after`."""

    def draw(replication: int, complete: Record) -> Drawn:
        copy = copied(complete)
        data, truth = to_dataset(copy), to_truth(copy)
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
        rates = missing_rates(to_dataset(record), to_dataset(complete))
        return difference(record, complete), {"rates": row(rates)}

    pairs = zip(batch.replications, batch.read("generate"), strict=True)
    _write(batch, (attempt(draw, k, record) for k, record in pairs))


def _write(batch: Batch, outcomes: Iterator[Drawn | Failure]) -> None:
    """Stream the data, and keep the few numbers that are aggregated in a file of their own."""
    rows: list[dict[str, Sheet]] = []

    def records() -> Iterator[Record]:
        for outcome in outcomes:
            record, numbers = (outcome.record(), {}) if isinstance(outcome, Failure) else outcome
            rows.append(numbers)
            yield record

    batch.write(records())
    nothing = row({})
    sheets = {name: stack((r.get(name, nothing) for r in rows), ABSENT[name]) for name in ABSENT}
    arrays = {name: sheet.values for name, sheet in sheets.items()}
    arrays["drawn"] = np.array([bool(numbers) for numbers in rows])
    batch.write([Record({name: sheet.names for name, sheet in sheets.items()}, arrays)], "summary")
