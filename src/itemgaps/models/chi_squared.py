"""The chi-squared distribution for quick screens, which do without importing scipy."""

import math


def as_normal(squares: float, df: int) -> float:
    """The normal deviate with the same tail as a chi-square (Wilson and Hilferty 1931)."""
    variance = 2 / (9 * df)
    return ((squares / df) ** (1 / 3) - 1 + variance) / math.sqrt(variance)
