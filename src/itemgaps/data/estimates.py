"""The result of one analysis of one data set."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Estimates:
    """Named estimates with their sampling variances (NaN where there is none).

    `boundary` says that a variance component was estimated as zero.
    """

    names: tuple[str, ...]
    estimates: np.ndarray
    variances: np.ndarray
    converged: bool = True
    boundary: bool = False
