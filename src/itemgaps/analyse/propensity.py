"""The calibration of data that may have the scale `answering`, for commands and studies alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itemgaps.data.dataset import Dataset, Table, plain
from itemgaps.data.grouped import within_groups
from itemgaps.errors import EstimationError
from itemgaps.files.answering import ANSWERING, GapCounts
from itemgaps.models.irt.association import are_unrelated
from itemgaps.models.irt.calibration import Calibration, calibrate
from itemgaps.models.irt.ties import Fixed, Tie

ANSWERING_MODEL = "rasch"
"""A slope of their own often has no estimate: omissions are rare, and come in runs."""

NOT_REACHED_TERM = "number not reached"
_LEAST_VARIANCE = 0.01


def calibrate_answering(
    data: Dataset, *arguments: Any, ties: Sequence[Tie] = (), **options: Any
) -> Calibration:
    """`calibrate`, also where the propensity's variance is zero, which the search cannot reach."""
    try:
        return calibrate(data, *arguments, ties=ties, **options)
    except EstimationError:
        if not _omits_at_random(data):
            raise
    ties = [*ties, Fixed("variance", _LEAST_VARIANCE, scale=ANSWERING)]
    held = calibrate(data, *arguments, ties=ties, **options)
    note = f"Persons omit as if at random, so the variance of {ANSWERING} is held near zero."
    return replace(held, notes=(note, *held.notes))


def _omits_at_random(data: Dataset) -> bool:
    scale = data.scale
    if scale is None or ANSWERING not in scale.levels:
        return False
    return are_unrelated(data, scale.codes == scale.levels.index(ANSWERING), may_reverse=False)


def not_reached_covariate(counts: GapCounts) -> dict[str, np.ndarray]:
    """The number not reached, if its effects have an estimate. An absent person has the usual."""
    if not (counts.show_not_reached or not counts.omitted.any()):
        return {}
    usual = counts.not_reached[~counts.absent].mean()
    return {NOT_REACHED_TERM: np.where(counts.absent, usual, counts.not_reached)}


def centred(columns: Table, cells: np.ndarray, weights: np.ndarray) -> Table:
    """Those of the columns that vary within the cells, less their means there, so that a group's
    mean stays that of all its members."""
    within = {n: within_groups(cells, plain(own), weights).round(9) for n, own in columns.items()}
    return {name: column for name, column in within.items() if column.any()}
