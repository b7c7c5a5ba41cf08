"""The result of one analysis of one data set."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

Kind = Literal["coefficient", "variance", "mean", "difference", "sd", "size", "item", "other"]

Summarised = Literal["items", "person", "persons"]
"""The kinds that a study adds: a set of items, one statistic of all persons, and all of those."""


def item_parameter(name: str) -> tuple[str, str]:
    """The two parts of a name such as `b[Q7]`."""
    family, _, item = name.removesuffix("]").partition("[")
    return family, item


def kinds_of(counts: Mapping[Kind, int]) -> tuple[Kind, ...]:
    """So many parameters of each kind, in this order."""
    return tuple(kind for kind, count in counts.items() for _ in range(count))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Named estimates with their sampling variances (NaN where there is none).

    `boundary` says that a variance component was estimated as zero. `kinds` says what each
    parameter is, on which the margin for its bias depends; unsaid, each is `other`. `df` holds
    the complete-data degrees of freedom, where they are not infinite. `persons` has estimates with
    a value for each person, such as their `ability`, and `person_variances` any variances of these.
    """

    names: tuple[str, ...] = ()
    estimates: np.ndarray = field(default_factory=lambda: np.zeros(0))
    variances: np.ndarray = field(default_factory=lambda: np.zeros(0))
    converged: bool = True
    boundary: bool = False
    _: KW_ONLY
    kinds: tuple[Kind | Summarised, ...] = ()
    df: np.ndarray | None = None
    persons: Mapping[str, np.ndarray] = field(default_factory=dict)
    person_variances: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.kinds:
            object.__setattr__(self, "kinds", ("other",) * len(self.names))
