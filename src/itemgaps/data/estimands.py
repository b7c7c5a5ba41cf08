"""The names under which an item response population and its analysis meet."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from itemgaps.data.dataset import ABILITY
from itemgaps.data.estimates import Kind

Named = Iterator[tuple[str, Kind, float]]


def ability_name(scale: str, scales: Sequence[str]) -> str:
    """What a person's ability on one of the `scales` is called."""
    return ABILITY if len(scales) == 1 else f"{ABILITY}_{scale}"


def person_total(scale: str) -> str:
    """What a person's total on a scale is called."""
    return f"person_total[{scale}]"


def of_items(
    names: Sequence[str], steps: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray | None
) -> Named:
    """`a[ID]`, `b[ID]` and any `c[ID]`. An item with several `steps` has `b1[ID]`, `b2[ID]`, ..."""
    for j, name in enumerate(names):
        yield f"a[{name}]", "item", a[j]
        for k in range(steps[j]):
            yield f"b{k + 1 if steps[j] > 1 else ''}[{name}]", "item", b[j, k]
        if c is not None and steps[j] == 1:
            yield f"c[{name}]", "item", c[j]


def of_groups(
    variable: str,
    levels: Sequence[str],
    scales: Sequence[str],
    means: np.ndarray,
    sds: np.ndarray,
    differences: np.ndarray,
) -> Named:
    """From arrays (group, scale), as `summary` names them. Of several scales, each is named."""
    for s, scale in enumerate(scales):
        start = f"{scale}, {variable}" if len(scales) > 1 else variable
        for g, level in enumerate(levels):
            yield f"mean[{start}={level}]", "mean", means[g, s]
            yield f"sd[{start}={level}]", "sd", sds[g, s]
            if g:
                yield f"difference[{start}={level} - {levels[0]}]", "difference", differences[g, s]


def of_everyone(scales: Sequence[str], means: np.ndarray, sds: np.ndarray) -> Named:
    """The mean and SD of each scale, which only known items leave to be estimated."""
    for s, scale in enumerate(scales):
        label = f"{scale}, overall" if len(scales) > 1 else "overall"
        yield f"mean[{label}]", "mean", means[s]
        yield f"sd[{label}]", "sd", sds[s]


def of_correlations(scales: Sequence[str], correlations: np.ndarray) -> Named:
    """Of the abilities themselves. Those of the scales' totals are `correlation[A, B]`."""
    for s, t in combinations(range(len(scales)), 2):
        yield f"latent_correlation[{scales[s]}, {scales[t]}]", "coefficient", correlations[s, t]
