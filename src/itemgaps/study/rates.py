"""The missing rates that a data set has achieved."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Factor, is_missing

_MOST_LEVELS = 6
_MOST_COLUMNS = 8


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
    for name, column in list(data.persons.items())[1 : _MOST_COLUMNS + 1]:
        if isinstance(column, Factor):
            if len(column.levels) <= _MOST_LEVELS:
                for code, level in enumerate(column.levels):
                    yield f"{name}={level}", column.codes == code
        elif ((column == 0) | (column == 1) | np.isnan(column)).all():
            yield f"{name}=0", column == 0
            yield f"{name}=1", column == 1
