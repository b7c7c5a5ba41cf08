"""What one summary is computed from: a plausible value or an imputation of each variable."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.scale_scores import ScaleScores


class Grouping(NamedTuple):
    """A variable's groups, or those of several crossed, and its share of gaps before any draws."""

    factors: list[Factor]
    missing_rate: float = 0.0


@dataclass(frozen=True, eq=False)
class Draw:
    """`persons` have the sampling design, and the columns of any formula but its outcome.

    The formula is fitted to each of the `outcomes` that is `explained`. They are correlated with
    each other and with the `correlates`, and split into variances by the `schools`.
    """

    persons: Dataset
    outcomes: dict[str, np.ndarray]
    groupings: dict[str, Grouping] = field(default_factory=dict)
    explained: list[str] = field(default_factory=list)
    correlates: dict[str, np.ndarray] = field(default_factory=dict)
    schools: dict[str, Factor] = field(default_factory=dict)
    scales: dict[str, ScaleScores] = field(default_factory=dict)
