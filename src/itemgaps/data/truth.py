"""What a population knows about the data that it generated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Truth:
    """The generating values. Mechanisms and performance measures see them; methods never do.

    `values` holds each estimand under the name that the analysis gives its estimate. `ability`
    has one value a person, as has each of the further estimands in `persons`. `checks` are named
    statistics of this draw, such as a group's mean ability, which the report averages to show that
    the generator does what it should.
    """

    values: Mapping[str, float]
    ability: np.ndarray | None = None
    checks: Mapping[str, float] = field(default_factory=dict)
    persons: Mapping[str, np.ndarray] = field(default_factory=dict)
