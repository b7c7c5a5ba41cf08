"""The generate stage: the complete data and their true values."""

from dataclasses import replace

from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.study.stages.batch import Batch, Call
from itemgaps.study.stages.data_records import data_record, to_dataset
from itemgaps.study.stages.data_summary import Drawn, missing_rates, write_summarised
from itemgaps.study.stages.failures import attempt
from itemgaps.study.stages.named_rows import row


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
        if population.own and len(stored.gaps):
            raise InputError(
                f"{population.reference} gave the score {stored.score.min()}, which marks a gap. "
                "A population is complete, and its scores start at 0: shift the scale, or leave "
                "the gaps to a mechanism."
            )
        rates = missing_rates(stored, stored)
        numbers = {"truth": truth.values, "checks": truth.checks, "rates": rates}
        return record, {name: row(values) for name, values in numbers.items()}

    write_summarised(batch, (attempt(draw, replication) for replication in batch.replications))
