"""The replicate weights that belong to a sampling weight, and what their variance is scaled by."""

import re
from typing import Any

import numpy as np

from itemgaps.files.cells import plain_numbers
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.draws import numbered_sets
from itemgaps.files.guess.names import FEWEST_REPLICATES, MAYBE_REPLICATE, SAMPLE_ROWS, named

# For an assessment's weight: its replicates' names, their number, and their factor.
_OF_ASSESSMENTS = {
    "W_FSTUWT": (r"w_fst(r|urwt)\d+", 80, {"fay": 0.5}),  # PISA
    "ORIGWT": (r"srwt\d+", 62, {"replicate_factor": 1.0}),  # NAEP
    "TCHWGT": (r"trwgt\d+", 100, {"fay": 0.5}),  # TALIS
}
_USUAL_FAY = (0.0, 0.3, 0.5)
_NOISE = 0.15  # from adjusting each replicate for non-response


def replicates_of(table: Source, weight: str) -> dict[str, Any]:
    """The options that name them, or none. Only a whole set counts."""
    if weight.upper() in _OF_ASSESSMENTS:
        pattern, count, factor = _OF_ASSESSMENTS[weight.upper()]
        if len(names := named(re.compile(pattern, re.IGNORECASE), table.names)) == count:
            return {"replicates": names, **factor}
    others = [name for name in named(MAYBE_REPLICATE, table.names) if name != weight]
    for names in numbered_sets(others).values():
        if len(names) >= FEWEST_REPLICATES and (factor := _factor(_ratios(table, weight, names))):
            return {"replicates": names, **factor}
    return {}


def _ratios(table: Source, weight: str, names: list[str]) -> np.ndarray:
    """Each replicate (row) over the weight, for persons from all over the file."""
    read = [plain_numbers(table.spaced(n, SAMPLE_ROWS), table.decimal) for n in (weight, *names)]
    if any(column is None for column in read):
        return np.zeros((0, 0))
    columns = np.array(read)
    columns = columns[:, (columns[0] > 0) & np.isfinite(columns).all(axis=0)]
    return columns[1:] / columns[0]


def _factor(ratios: np.ndarray) -> dict[str, float]:
    """The usual factor under which a person's squared changes add up to 1, if there is one.

    They must, for the variance of a total to be right. Plain BRR stands for the bootstrap too.
    """
    if not ratios.size or ratios.min() < 0 or abs(ratios.mean() - 1) > _NOISE / 3:
        return {}
    count, squares = len(ratios), np.square(ratios - 1).sum(axis=0).mean()
    deletes_one = (ratios == 0).any(axis=0).all()
    jackknives = [(count - 1) / count, 0.5] if deletes_one else [1.0]
    usual = {1 / (count * (1 - fay) ** 2): {"fay": fay} for fay in _USUAL_FAY}
    usual |= {factor: {"replicate_factor": factor} for factor in jackknives}
    nearest = min(usual, key=lambda factor: abs(factor * squares - 1))
    return usual[nearest] if abs(nearest * squares - 1) < _NOISE else {}
