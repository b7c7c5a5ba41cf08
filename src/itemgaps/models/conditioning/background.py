"""The background variables as the latent regression takes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from itemgaps.data.dataset import Table, is_missing
from itemgaps.formula.aliasing import independent
from itemgaps.models.conditioning.redundant import Redundant, find_redundant
from itemgaps.models.outliers import capped
from itemgaps.models.predictors import Predictors


@dataclass(frozen=True, eq=False)
class Background:
    """`modelled` is the `given` table without the `redundant` variables, and with the outliers of
    those named in `capped` pulled in. `predictors` codes it, with dummies for its gaps."""

    given: Table
    modelled: Table
    redundant: Sequence[Redundant]
    capped: tuple[str, ...]
    predictors: Predictors

    @classmethod
    def of(cls, given: Table, weights: np.ndarray, known: Sequence[Redundant] = ()) -> Background:
        """`known` is what was redundant before the gaps were filled."""
        pulled_in = capped(given)
        modelled = {**given, **pulled_in}
        gaps = [missing for missing in map(is_missing, given.values()) if missing.any()]
        redundant = [] if gaps else [r for r in known if given.keys() >= set(r.variables)]
        for variable in redundant:
            del modelled[variable.name]
        predictors = Predictors.of(modelled, weights)
        if gaps and len(given) > 1 and _may_hide_aliasing(predictors, gaps):
            redundant, kept = find_redundant(given)
            if redundant:
                pulled_in = capped(kept)
                modelled = {**kept, **pulled_in}
                predictors = Predictors.of(modelled, weights)
        aliased = (*predictors.aliased, *(variable.name for variable in reversed(redundant)))
        predictors = replace(predictors, aliased=aliased)
        return cls(given, modelled, redundant, tuple(pulled_in), predictors)


def _may_hide_aliasing(predictors: Predictors, gaps: list[np.ndarray]) -> bool:
    """False where the complete rows determine every column but the dummies for the gaps, which
    spares the search."""
    products = predictors.gram(1.0 - np.any(gaps, axis=0))
    return bool(predictors.aliased) or np.count_nonzero(~independent(products)) != len(gaps)
