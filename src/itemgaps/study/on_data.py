"""The built-in methods for gaps in item scores, run on a user's data."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from itemgaps.catalog import BUILT_IN
from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError, unknown
from itemgaps.models.model import Model
from itemgaps.result import Progress

MOST_IMPUTATIONS = 1000
METHODS = {name: home for name, home in BUILT_IN["method"].items() if "conditioning" not in home}


def method_name(name: str) -> str:
    """The name as the catalogue spells it."""
    spelled = name.lower().replace("-", "_")
    if spelled in METHODS:
        return spelled
    if spelled in BUILT_IN["method"]:
        raise InputError(f"{name} handles gaps in background variables. Use `itemgaps pv`.")
    raise unknown("method", name, METHODS)


def completed_sets(
    data: Dataset,
    model: Model,
    method: str,
    imputations: int,
    options: Mapping[str, Any] | None,
    seed: int,
    progress: Progress | None,
) -> Iterator[Dataset]:
    """The data sets that a method yields. One that draws nothing yields one."""
    if not 1 <= imputations <= MOST_IMPUTATIONS:
        raise InputError(f"Ask for 1 to {MOST_IMPUTATIONS:,} imputations, not {imputations}.")
    function = resolve_name(METHODS[method])
    settings = _checked(method, options)
    if "imputations" in inspect.signature(function).parameters:
        settings.setdefault("imputations", imputations)
    sets = function(data, model, np.random.default_rng(seed), **settings)
    for done, completed in enumerate(sets, 1):
        yield completed
        if progress:
            progress(done, settings.get("imputations", 1))


def _checked(method: str, options: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options, validated as those of a study file are."""
    if not options:
        return {}
    from itemgaps.study.spec.steps import make_step  # brings pydantic

    return dict(make_step("method", method, options, "--option", Path()).settings)
