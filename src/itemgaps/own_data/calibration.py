"""The calibration of a user's sample, for `calibrate`, `pv` and `advise` alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from itemgaps.data.dataset import Table
from itemgaps.data.items import UNIT_SLOPE, ItemParameters
from itemgaps.files.item_models import item_models
from itemgaps.files.sample import Sample
from itemgaps.models.irt.calibration import Calibration, calibrate
from itemgaps.models.irt.ties import Tie
from itemgaps.options import Calibrating
from itemgaps.wording import some

NOT_REACHED_TERM = "number not reached"


def calibrated(
    sample: Sample,
    calibrating: Calibrating,
    *,
    covariates: Table | None = None,
    ties: Sequence[Tie] = (),
    se: bool = False,
) -> Calibration:
    """Calibrate the sample's items with its groups and scales, anchored on any given items.

    Persons without a group take no part.
    """
    data, groups = sample.data, sample.groups
    columns = {**(covariates or {}), **_own_covariates(sample)}
    if groups is not None and not (known := groups.codes >= 0).all():
        data, groups = data.select_persons(known), groups[known]
        columns = {name: column[known] for name, column in columns.items()}
    return calibrate(
        data,
        _models(sample, calibrating),
        calibrating.priors,
        groups=groups,
        covariates=columns,
        anchors=sample.known_items,
        ties=ties,
        se=se,
    )


def item_notes(items: ItemParameters) -> Iterator[str]:
    if reversed_items := items.names[items.a < 0].tolist():
        yield f"Able persons do worse on {some(reversed_items)}: check the scoring key."


def _models(sample: Sample, calibrating: Calibrating) -> list[str]:
    """Each item's model. An anchor's thresholds keep the meaning that they were given."""
    models = item_models(sample.loaded, calibrating)
    if sample.treatment.propensity:
        simple = set(models.tolist()) <= set(UNIT_SLOPE)
        models = np.append(models, np.full(len(models), "rasch" if simple else "2pl"))
    if anchors := sample.known_items:
        differs = (anchors.models == "graded") != (models == "graded")
        models = np.where(differs & (anchors.top_scores > 1), anchors.models, models)
    return models.tolist()


def _own_covariates(sample: Sample) -> Table:
    """What the design and the gaps add to the model, whether or not the user names it."""
    columns = {}
    if sample.treatment.propensity:
        columns[NOT_REACHED_TERM] = sample.gap_counts.not_reached
    weights = sample.data.weights
    cells = sample.groups.codes + 1 if sample.groups else np.zeros(len(weights), dtype=np.intp)
    centred = {name: _centred(column, cells, weights) for name, column in columns.items()}
    return {name: column for name, column in centred.items() if column.any()}


def _centred(column: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Less its mean in each cell, so that a group's mean stays that of all its members."""
    totals = np.bincount(cells, weights)
    means = np.bincount(cells, weights * column) / np.where(totals > 0, totals, 1)
    return (column - means[cells]).round(9)
