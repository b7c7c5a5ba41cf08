"""The analyse stage: a method's data sets, and the estimates from each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from itemgaps.data.dataset import ABILITY, Dataset
from itemgaps.data.estimates import Estimates, Kind
from itemgaps.models.model import Model
from itemgaps.study.records import Record
from itemgaps.study.stages.ampute import amputed_records
from itemgaps.study.stages.batch import Batch, Call
from itemgaps.study.stages.calibrate import to_items
from itemgaps.study.stages.data_records import (
    contents,
    copied,
    data_record,
    to_dataset,
    true_persons,
)
from itemgaps.study.stages.failures import Failure, attempt
from itemgaps.study.stages.named_rows import NamedRows, stack
from itemgaps.study.stages.persons import by_label, for_everyone, scored

if TYPE_CHECKING:
    from itemgaps.formula.parse import Formula

_KINDS = get_args(Kind)
_DISTINCT_NAMES = "Estimates need distinct names, each with one estimate and one variance."
_BYTES_AHEAD = 2**20

_Input = tuple[int, "np.random.Generator", Record, Record | None]


def analyse(
    batch: Batch,
    method: Call,
    analysis: Call | None,
    calibration: Call | None,
    formula: Formula | None,
) -> None:
    """Analyse each data set that the method yields. One record holds the whole batch.

    Scores that the method changed get a `calibration` of their own, if the analysis asks for items.
    """

    def finished(found: Estimates, analysed: Dataset, given: Dataset, model: Model) -> Estimates:
        found = _own_estimates(found) if any_own else found
        _check_names(found.names, found.kinds)
        found = for_everyone(found, analysed, given)
        return found if model.converged else replace(found, converged=False)

    def estimate(draw: Dataset | Estimates, given: Dataset, model: Model, **rng: Any) -> Estimates:
        if isinstance(draw, Estimates):
            return finished(draw, given, given, model)
        if analysis is None:
            raise ValueError("The study has no analysis, so this method must give Estimates.")
        if calibration is not None and _outdates_items(draw, given):
            model = Model(formula, partial(calibration.function, draw))
        return finished(analysis.function(draw, model, **rng), draw, given, model)

    def fit(
        replication: int, stream: np.random.Generator, record: Record, calibrated: Record | None
    ) -> list[Estimates]:
        model = Model(formula, None if calibrated is None else to_items(calibrated))
        data = to_dataset(record)
        item_ids.update(dict.fromkeys(data.item_names.tolist()))
        given = to_dataset(copied(record)) if any_own else data
        draws = method.function(data, model, stream)
        draws = _of_own_method(draws, given) if method.own else draws
        draws = _while_unchanged(draws, data, contents(given)) if any_own else draws
        rng = {"rng": analysis.rng(replication)} if analysis and analysis.stream else {}
        found = [estimate(draw, given, model, **rng) for draw in draws]
        if not found:
            raise ValueError("The method yielded no data set.")
        return scored(found, true_persons(record))

    any_own = method.own or (analysis is not None and analysis.own)
    item_ids: dict[str, None] = {}
    fits: list[tuple[int, Estimates]] = []
    failed: dict[Failure, list[int]] = {}
    inputs = (
        map(method.rng, batch.replications),
        amputed_records(batch),
        batch.read_any("calibrate"),
    )
    for k, stream, data, items in _read_ahead(zip(batch.replications, *inputs, strict=True)):
        outcome = attempt(fit, k, stream, data, items)
        if isinstance(outcome, Failure):
            failed.setdefault(outcome, []).append(k)
        else:
            fits += [(k, estimates) for estimates in outcome]
    batch.write([_fits_record(fits, failed, list(item_ids))])
    for failure, replications in failed.items():
        batch.store.log(f"Failed in replications {replications}:\n{failure.traceback}")


def _read_ahead(inputs: Iterator[_Input]) -> Iterator[_Input]:
    """Small inputs are read many at a time. Between two fits, which push the reader's code out of
    the processor's caches, reading takes several times as long."""
    for first in inputs:
        size = sum(array.nbytes for array in first[2].arrays.values())
        yield from [first, *islice(inputs, _BYTES_AHEAD // size if size else 0)]


def _outdates_items(draw: Dataset, given: Dataset) -> bool:
    """Whether a method changed what the items were calibrated on. One that drew plausible values
    keeps its items, on whose scale they are."""
    if ABILITY in draw.persons and ABILITY not in given.persons:
        return False
    parts = attrgetter("score", "person", "item", "weights")
    pairs = zip(parts(draw), parts(given), strict=True)
    return not all(new is old or np.array_equal(new, old) for new, old in pairs)


def _of_own_method(draws: Any, given: Dataset) -> Iterator[Dataset | Estimates]:
    """What a user's method returned, as checked draws."""
    if draws is None or isinstance(draws, Dataset):
        raise TypeError("A method yields its data sets: write `yield` in place of `return`.")
    for draw in [draws] if isinstance(draws, Estimates) else draws:
        if not isinstance(draw, Estimates):
            _refuse_recoding(given.score, data_record(draw).arrays["score"])
        yield draw


def _while_unchanged(
    draws: Iterable[Dataset | Estimates], data: Dataset, before: list[object]
) -> Iterator[Dataset | Estimates]:
    """A change in place would leak into the next draw, unseen by the design that they share."""
    for earlier, draw in enumerate(draws):
        if earlier and contents(data) != before:
            raise ValueError(
                "The method or its analysis changed its data in place. Make a copy: "
                "data.fill(...), data.with_scores(...) or data.with_person_columns(...)."
            )
        yield draw


def _refuse_recoding(given: np.ndarray, yielded: np.ndarray) -> None:
    """A method may set scores aside, but a score that is lost throughout was recoded below 0."""
    if len(given) != len(yielded) or not ((yielded < 0) & (given >= 0)).any():
        return
    lowest = given[given >= 0].min()
    if (yielded[given == lowest] < 0).all():
        raise ValueError(
            f"The method turned every score of {lowest} into -1 or -2, which mark gaps. Scores "
            "start at 0. To leave responses out, use data.select(keep)."
        )


def _own_estimates(found: Estimates) -> Estimates:
    """A checked copy of what a user's function returned."""
    if not isinstance(found, Estimates):
        raise TypeError(f"An analysis returns Estimates, not a {type(found).__name__}.")
    names = tuple(map(str, found.names))
    estimates = np.array(by_label(found.estimates, names), float)
    variances = np.array(by_label(found.variances, names), float)
    if not estimates.shape == variances.shape == (len(names),):
        raise ValueError(_DISTINCT_NAMES)
    df = None if found.df is None else np.full(len(names), found.df, dtype=float)
    return replace(
        found,
        names=names,
        estimates=estimates,
        variances=variances,
        converged=bool(found.converged),
        boundary=bool(found.boundary),
        kinds=tuple(found.kinds),
        df=df,
    )


@lru_cache(maxsize=8)
def _check_names(names: tuple[str, ...], kinds: tuple[str, ...]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(_DISTINCT_NAMES)
    if len(kinds) != len(names) or not set(kinds).issubset(_KINDS):
        raise ValueError(f"Estimates need a kind for each name, out of: {', '.join(_KINDS)}.")


def _fits_record(
    fits: list[tuple[int, Estimates]], failed: dict[Failure, list[int]], item_ids: list[str]
) -> Record:
    found = [fit for _, fit in fits]
    names, estimates = stack(NamedRows(fit.names, fit.estimates[None]) for fit in found)
    variances = stack(NamedRows(fit.names, fit.variances[None]) for fit in found).values
    arrays = {
        "replication": np.array([replication for replication, _ in fits], dtype=np.int64),
        "estimates": estimates,
        "variances": np.where(variances < 0, np.nan, variances),  # they would offset other draws'
        "converged": np.array([fit.converged for fit in found], dtype=bool),
        "boundary": np.array([fit.boundary for fit in found], dtype=bool),
    }
    if any(fit.df is not None for fit in found):
        arrays["df"] = stack(map(_df_row, found)).values
    kinds: dict[str, str] = {}
    for fit in found:
        kinds.update(zip(fit.names, fit.kinds, strict=True))
    failures = [{"replications": ks, **failure._asdict()} for failure, ks in failed.items()]
    return Record({"names": names, "kinds": kinds, "items": item_ids, "failures": failures}, arrays)


def _df_row(fit: Estimates) -> NamedRows:
    return NamedRows(fit.names, np.full((1, len(fit.names)), np.inf if fit.df is None else fit.df))
