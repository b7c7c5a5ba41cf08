"""The result of one analysis of one data set."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

Kind = Literal["coefficient", "variance", "mean", "difference", "sd", "size", "other"]


def kinds_of(counts: Mapping[Kind, int]) -> tuple[Kind, ...]:
    """So many parameters of each kind, in this order."""
    return tuple(kind for kind, count in counts.items() for _ in range(count))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Named estimates with their sampling variances (NaN where there is none).

    `boundary` says that a variance component was estimated as zero. `kinds` says what each
    parameter is, on which the margin for its bias depends; unsaid, each is `other`. `df` holds
    the complete-data degrees of freedom, where they are not infinite.
    """

    names: tuple[str, ...]
    estimates: np.ndarray
    variances: np.ndarray
    converged: bool = True
    boundary: bool = False
    _: KW_ONLY
    kinds: tuple[Kind, ...] = ()
    df: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not self.kinds:
            object.__setattr__(self, "kinds", ("other",) * len(self.names))
