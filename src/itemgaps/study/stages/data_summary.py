"""What generate and ampute note beside the data: true values, checks and missing rates."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Factor, is_missing
from itemgaps.study.records import Record
from itemgaps.study.stages.batch import Batch
from itemgaps.study.stages.failures import Failure
from itemgaps.study.stages.named_rows import NamedRows, row, stack

Drawn = tuple[Record, dict[str, NamedRows]]
"""A replication's data, and its row of each of the summary's tables."""

ABSENT = {"truth": np.nan, "checks": np.nan, "rates": 0.0}
"""The tables of a summary, and what stands in each for a name that a replication lacks."""

_MOST_LEVELS = 6
_MOST_COLUMNS = 8


def write_summarised(batch: Batch, outcomes: Iterator[Drawn | Failure]) -> None:
    """Stream the data, and keep the few numbers that are aggregated in a file of their own."""
    rows: list[dict[str, NamedRows]] = []

    def records() -> Iterator[Record]:
        for outcome in outcomes:
            record, numbers = (outcome.record(), {}) if isinstance(outcome, Failure) else outcome
            rows.append(numbers)
            yield record

    batch.write(records())
    nothing = row({})
    tables = {name: stack((r.get(name, nothing) for r in rows), ABSENT[name]) for name in ABSENT}
    arrays = {name: table.values for name, table in tables.items()}
    arrays["drawn"] = np.array([bool(numbers) for numbers in rows])
    batch.write([Record({name: table.names for name, table in tables.items()}, arrays)], "summary")


def read_summary(batch: Batch, source: str, table: str) -> dict[str, np.ndarray]:
    """Columns of what generate or ampute noted, with NaN for a replication that failed there."""
    parts = list(batch.records(source, "summary"))
    whole = stack((NamedRows(p.about[table], p.arrays[table]) for p in parts), ABSENT[table])
    whole.values[~np.concatenate([part.arrays["drawn"] for part in parts])] = np.nan
    return whole.columns()


def missing_rates(data: Dataset, complete: Dataset) -> dict[str, float]:
    """Shares of the scores and of each background variable, overall and in small groups.

    The groups are those of the `complete` data. What has no gaps is left out, but for `missing`.
    """
    gaps = data.gaps
    hidden = {name: is_missing(column) for name, column in data.persons.items()}
    hidden = {name: mask for name, mask in hidden.items() if mask.any()}
    rates = {"missing": len(gaps) / max(len(data.score), 1)}
    if not len(gaps) and not hidden:
        return rates
    groups = dict(_groups(complete if complete.n_persons == data.n_persons else data))
    if len(gaps):
        for kind, code in (("omitted", OMITTED), ("not_reached", NOT_REACHED)):
            rates[f"missing:{kind}"] = np.count_nonzero(data.score == code) / len(data.score)
        lost = np.bincount(data.person[gaps], minlength=data.n_persons)
        given = np.diff(data.person.searchsorted(np.arange(data.n_persons + 1, dtype=np.int32)))
        for label, members in groups.items():
            rates[f"missing|{label}"] = _share(lost @ members, given @ members)
    for name, mask in hidden.items():
        rates[f"missing[{name}]"] = np.count_nonzero(mask) / len(mask)
        for label, members in groups.items():
            counts = np.count_nonzero(mask & members), np.count_nonzero(members)
            rates[f"missing[{name}]|{label}"] = _share(*counts)
    return rates


def _share(part: int | np.integer, whole: int | np.integer) -> float:
    return float(part / whole) if whole else np.nan


def _groups(data: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    """The members of each level of the first few categorical and 0/1 person columns."""
    names = [name for name in data.persons if name != data.person_id]
    for name in names[:_MOST_COLUMNS]:
        column = data.persons[name]
        if isinstance(column, Factor):
            if len(column.levels) <= _MOST_LEVELS:
                for code, level in enumerate(column.levels):
                    yield f"{name}={level}", column.codes == code
        elif ((column == 0) | (column == 1) | np.isnan(column)).all():
            yield f"{name}=0", column == 0
            yield f"{name}=1", column == 1
