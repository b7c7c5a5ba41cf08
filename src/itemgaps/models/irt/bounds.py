"""The variances and correlations that a calibration found at their bounds."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from itemgaps.models.irt.diagnosis import is_noise, of_group, unrelated_items
from itemgaps.models.irt.marginal import Point
from itemgaps.models.irt.normals import AT_BOUND
from itemgaps.models.irt.parameters import FIXED
from itemgaps.wording import some

# The variance over that of the errors; about the reliability of a scale's own items.
_LEAST_SIGNAL = 0.1
_NEXT_TO_ZERO = (
    " is next to zero, beside the error with which it is measured. Its correlations with the other "
    "scales mean little."
)

Note = tuple[str, str]
"""What comes before and after the groups of which it holds."""


def boundary_notes(point: Point) -> Iterator[str]:
    """Name the scales whose variance is next to zero, and those that cannot be told apart."""
    problem, names = point.problem, np.array(point.problem.scale.levels)
    noise = np.array([is_noise(problem, scale) for scale in range(len(names))])
    for scale in np.flatnonzero(noise).tolist():
        yield f"{unrelated_items(problem, scale)} Its scores and correlations mean little."
    faint = _signals(point) < _LEAST_SIGNAL
    groups_of: dict[Note, list[int]] = defaultdict(list)
    for group in np.flatnonzero(np.any(problem.parameters.places.angles != FIXED, axis=1)).tolist():
        clear = ~(faint[group] | noise)
        correlations = point.normals.correlations[group][np.ix_(clear, clear)]
        notes = [
            (f"The variance of {name}", _NEXT_TO_ZERO) for name in names[faint[group] & ~noise]
        ]
        for note in *notes, *_correlations_of_one(correlations, names[clear]):
            groups_of[note].append(group)
    for (start, end), groups in groups_of.items():
        yield start + of_group(problem, *groups) + end


def _signals(point: Point) -> np.ndarray:
    """Each variance (group, scale) over that of an average person's error."""
    answering = [point.problem.weights @ scale.answered for scale in point.problem.scales]
    return point.normals.sds**2 * point.test_information / np.maximum(answering, 1e-9)


def _correlations_of_one(correlations: np.ndarray, names: np.ndarray) -> Iterator[Note]:
    roots, vectors = np.linalg.eigh(correlations)
    flat = vectors[:, roots < AT_BOUND]
    pairs = np.argwhere(np.abs(np.triu(correlations, 1)) > 1 - AT_BOUND)
    for first, second in pairs:
        sign = "minus " * int(correlations[first, second] < 0)
        yield (
            f"The correlation of {names[first]} and {names[second]}",
            f" is estimated as {sign}one, and held at {correlations[first, second]:.3f}: the "
            "answers do not tell these scales apart. They may be one scale, or have too few "
            "answers.",
        )
    if flat.size and not len(pairs):
        involved = names[np.sum(flat**2, axis=1) > 0.005].tolist()
        yield (
            f"Of the scales {some(involved)}",
            ", one has a correlation of one with a combination of the others: the answers show "
            "fewer abilities than there are scales.",
        )
