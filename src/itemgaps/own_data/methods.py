"""The built-in methods, run as a study runs them."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from itemgaps.catalog import BUILT_IN, METHODS
from itemgaps.cores import Progress, reporting
from itemgaps.data.dataset import OMITTED, Dataset
from itemgaps.errors import InputError, unknown
from itemgaps.limits import check_memory
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Shifting
from itemgaps.wording import option

_ENOUGH_RESPONSES = 2_000_000  # to tell whether the items form one trait


def method_name(name: str) -> str:
    """A method for gaps in the scores, as the catalogue spells it."""
    spelled = name.lower().replace("-", "_")
    if spelled not in METHODS:
        raise unknown("method", name, (n for n in METHODS if METHODS[n].does != "conditions"))
    if METHODS[spelled].does == "conditions":
        raise InputError(f"{name} handles gaps in background variables. Use `itemgaps pv`.")
    return spelled


def default_method(data: Dataset) -> str:
    """The method that fills the gaps where the user names none."""
    return "item_response" if data.score.max() > 1 else "multilevel"


def suited_method(data: Dataset) -> str:
    """The default method, unless 0/1 items are reversed or form scales that nobody named.

    `multilevel` gives all items one slope on one trait, which would blur them.
    """
    from itemgaps.data.structure import MOST_ITEMS, is_one_trait  # brings scipy

    method = default_method(data)
    if method != "multilevel" or data.n_items > MOST_ITEMS or not data.observed.any():
        return method
    if (step := len(data.score) // _ENOUGH_RESPONSES) > 1:
        data = data.select_persons(np.random.default_rng(0).random(data.n_persons) < 1 / step)
    pairs = np.sort(data.person.astype(np.int64) * data.n_items + data.item)
    return method if (pairs[1:] == pairs[:-1]).any() or is_one_trait(data) else "item_response"


def check_scores(data: Dataset, method: str) -> None:
    """Refuse partial credit where the method takes right and wrong alone."""
    highest = data.score.argmax()
    if data.score[highest] > 1 and not METHODS[method].partial_credit:
        raise InputError(
            f"{method} imputes scores of 0 and 1, but item {data.item_names[data.item[highest]]} "
            f"has {data.top_scores[data.item[highest]] + 1} ordered scores. "
            f"{option('method', 'item_response')} keeps them. To count only each item's highest "
            f"score as right, use {option('full_credit', True)}."
        )


def shifting_method(method: str, imputing: Imputing) -> tuple[str, Imputing]:
    """The method and its options. Skipping gaps with an odds ratio draws those that it shifts."""
    if method != "direct_likelihood" or not imputing.shifts:
        return method, imputing
    options = {"not_reached": imputing.shift_not_reached, **imputing.settings}
    return "multilevel", replace(imputing, options=options)


def share_wrong(data: Dataset, completed: Iterable[Dataset]) -> float | None:
    """The share of the omitted answers that got the score 0, if any was omitted."""
    omitted = data.score == OMITTED
    if not omitted.any():
        return None
    return float(np.mean([np.mean(drawn.score[omitted] == 0) for drawn in completed]))


def shift_note(shifting: Shifting, wrong: float | None, ratings: bool = False) -> str:
    """What the odds ratio means, given the `share_wrong`."""
    ratio = f"At an odds ratio of {shifting.odds_ratio:g}"
    shifted = "shifted too" if shifting.shift_not_reached else "not shifted"
    others = f"Not-reached responses are {shifted}."
    if wrong is None:
        return f"No response was omitted. {others}"
    outcome = "have the lowest rating" if ratings else "be wrong"
    return f"{ratio}, {wrong:.0%} of the omitted answers would {outcome}. {others}"


def completed_sets(
    data: Dataset, model: Model, method: str, imputing: Imputing, progress: Progress | None = None
) -> Iterator[Dataset]:
    """The data sets that a method yields. One that draws nothing yields one."""
    if METHODS[method].does == "fills":
        what = f"For {len(data.score):,} responses, {method}"
        fix = "Take one country or one test at a time."
        check_memory(len(data.score) * METHODS[method].memory, what, fix)
    settings = {**_checked(method, imputing.settings), **_shift_settings(method, imputing)}
    return run_method(method, data, model, imputing.imputations, imputing.seed, settings, progress)


def run_method(
    method: str,
    data: Dataset,
    model: Model,
    draws: int,
    seed: int,
    settings: Mapping[str, Any],
    progress: Progress | None,
) -> Iterator[Dataset]:
    """`completed_sets`, for settings that need no checking."""
    function = resolve_name(BUILT_IN["method"][method])
    if "imputations" in inspect.signature(function).parameters:
        settings = {"imputations": draws, **settings}
    sets = function(data, model, np.random.default_rng(seed), **settings)
    yield from reporting(sets, settings.get("imputations", 1), progress)


def _shift_settings(method: str, imputing: Imputing) -> dict[str, Any]:
    if misplaced := sorted(imputing.settings.keys() & vars(Shifting()).keys()):
        raise InputError(f"Give {option(misplaced[0])} by itself, not in {option('options')}.")
    if not imputing.shifts:
        return {}
    if not METHODS[method].shifts:
        able = ", ".join(name for name in METHODS if METHODS[name].shifts)
        raise InputError(
            f"{method} cannot shift the odds of omitted answers, as it has no model of them. "
            f"{option('odds_ratio')} works with {able}."
        )
    return {name: getattr(imputing, name) for name in vars(Shifting())}


def _checked(method: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options, validated as those of a study file are."""
    if not settings:
        return {}
    from itemgaps.study.spec.steps import make_step  # brings pydantic

    return make_step("method", method, settings, option("options"), Path()).settings
