"""The built-in methods, run as a study runs them."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from itemgaps.catalog import BUILT_IN, METHODS
from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError, unknown
from itemgaps.models.model import Model
from itemgaps.options import Imputing
from itemgaps.result import Progress
from itemgaps.wording import option


def method_name(name: str) -> str:
    """A method for gaps in the scores, as the catalogue spells it."""
    spelled = name.lower().replace("-", "_")
    if spelled not in METHODS:
        raise unknown("method", name, (n for n in METHODS if METHODS[n].does != "conditions"))
    if METHODS[spelled].does == "conditions":
        raise InputError(f"{name} handles gaps in background variables. Use `itemgaps pv`.")
    return spelled


def check_scores(data: Dataset, method: str) -> None:
    """Refuse partial credit where the method takes right and wrong alone."""
    highest = data.score.argmax()
    if data.score[highest] > 1 and not METHODS[method].partial_credit:
        raise InputError(
            f"{method} imputes scores of 0 and 1, but item {data.item_names[data.item[highest]]} "
            f"has the score {data.score[highest]}. To count only each item's highest score as "
            f"right, use {option('full_credit', True)}. {option('method', 'simple_random')} keeps "
            "partial credit, but shrinks the differences between persons."
        )


def completed_sets(
    data: Dataset, model: Model, method: str, imputing: Imputing, progress: Progress | None = None
) -> Iterator[Dataset]:
    """The data sets that a method yields. One that draws nothing yields one."""
    settings = _checked(method, imputing.settings)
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
    for done, completed in enumerate(sets, 1):
        yield completed
        if progress:
            progress(done, settings.get("imputations", 1))


def _checked(method: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options, validated as those of a study file are."""
    if not settings:
        return {}
    from itemgaps.study.spec.steps import make_step  # brings pydantic

    return make_step("method", method, settings, option("options"), Path()).settings
