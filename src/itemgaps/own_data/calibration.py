"""The calibration of a user's sample, for `calibrate`, `pv` and `advise` alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itemgaps.analyse.propensity import (
    ANSWERING_MODEL,
    calibrate_answering,
    centred,
    not_reached_covariate,
)
from itemgaps.cores import Progress
from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.errors import InputError
from itemgaps.files.item_models import item_models
from itemgaps.files.item_record import Record
from itemgaps.files.person_scores import marked_reversed
from itemgaps.files.sample import Sample
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.diagnosis import SteepSlopeError
from itemgaps.models.irt.start import REVERSED
from itemgaps.models.irt.ties import Tie
from itemgaps.models.predictors import coded
from itemgaps.options import Calibrating
from itemgaps.own_data.exposure import completed_by_items
from itemgaps.own_data.linking import Linking, linking
from itemgaps.own_data.untested import Untested
from itemgaps.wording import option, some

_SMALL_SAMPLE = 500
_PRIORS_NOTE = "So few persons set no limit on some slopes, so all slopes have a prior around 1."


def calibrated(
    sample: Sample,
    calibrating: Calibrating,
    *,
    covariates: Table | None = None,
    ties: Sequence[Tie] = (),
    se: bool = False,
    scores: Dataset | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """Calibrate the sample's items with its groups and scales, anchored on any given items.

    The model also has what the design and the gaps call for. It lacks the `covariates` that follow
    from the answers, or whose groups no item links. Persons without a group take no part.
    `scores` stand in for `sample.data`.
    """
    data, groups, design = scores or sample.data, sample.groups, linking(sample)
    if sample.measuring.group in design.routes:
        raise InputError(
            f"{sample.measuring.group} follows from the answers, as the route through a multistage "
            f"test does, so its groups would distort the items. Leave out {option('group')}. If it "
            f"was set before the test, add {option('use', sample.measuring.group)}."
        )
    unusable = [*design.routes, *design.unlinked(covariates or {})]
    named = {name: column for name, column in (covariates or {}).items() if name not in unusable}
    columns = {**named, **_own_covariates(sample, design, named)}
    if groups is not None and not (known := groups.codes >= 0).all():
        data, groups = data.select_persons(known), groups[known]
        columns = {name: column[known] for name, column in columns.items()}
    _check_omissions(sample)
    _check_tested(sample, design)
    if "graded" in (models := _models(sample, calibrating)):
        marks = np.isin(data.item_names, marked_reversed(sample.loaded)).astype(float)
        data = replace(data, items={**data.items, REVERSED: marks})
    options: dict[str, Any] = {
        "groups": groups,
        "covariates": columns,
        "anchors": sample.known_items,
    }
    options |= {"se": se, "progress": progress}
    try:
        return calibrate_answering(data, models, calibrating.priors, ties=ties, **options)
    except SteepSlopeError:
        if calibrating != Calibrating() or data.n_persons >= _SMALL_SAMPLE:
            raise
    fit = calibrate_answering(data, models, True, ties=ties, **options)
    return replace(fit, notes=(_PRIORS_NOTE, *fit.notes))


def _check_omissions(sample: Sample) -> None:
    groups = sample.groups
    if groups is None or not sample.treatment.propensity:
        return
    omitted = np.bincount(groups.codes + 1, sample.gap_counts.omitted)[1:]
    if without := np.array(groups.levels)[omitted == 0].tolist():
        raise InputError(
            f"Nobody in the group {some(without)} omits an item, so its propensity to answer has "
            f"no estimate. Check its codes for gaps, or leave out {option('propensity', True)}."
        )


def _check_tested(sample: Sample, design: Linking) -> None:
    for clause in Untested.among(sample.data, design.deciding).clauses:
        raise InputError(
            f"{clause}, so the model has no mean for them there. Calibrate the items on a file "
            f"without them, and give the result to `itemgaps pv` as {option('parameters')}."
        )


def record_of(sample: Sample) -> Record:
    """What an item file must say for another sample to be treated like this one."""
    data, layout, sets = sample.everyone, sample.loaded.layout, linking(sample).sets
    names = data.item_names.tolist()
    as_written = data.top_scores.max() > 1 and not (layout.scores or sample.loaded.from_answers)
    return Record(
        sample.treatment,
        dict(zip(names, (sets.items + 1).tolist(), strict=True)) if sets else {},
        dict(zip(names, data.lowest_values.tolist(), strict=True)) if as_written else {},
    )


def _models(sample: Sample, calibrating: Calibrating) -> list[str]:
    """Each item's model. An anchor's thresholds keep the meaning that they were given."""
    models = item_models(sample.loaded, calibrating)
    if sample.treatment.propensity:
        models = np.append(models, np.full(len(models), ANSWERING_MODEL))
    if anchors := sample.known_items:
        differs = (anchors.models == "graded") != (models == "graded")
        models = np.where(differs & (anchors.top_scores > 1), anchors.models, models)
    return models.tolist()


def _own_covariates(sample: Sample, design: Linking, named: Table) -> Table:
    """The variables that decide the booklet, and with the propensity the number not reached.

    They are centred in each group, whose mean thus stays that of all its members, and in each set
    of linked items, between which the scores show no difference.
    """
    columns: dict[str, np.ndarray] = {}
    for name, column in design.deciding.items():
        if name not in named and name != sample.measuring.group:
            known = (
                completed_by_items(sample.data, column) if isinstance(column, Factor) else column
            )
            columns |= dict(coded(name, known))
    if sample.treatment.propensity:
        columns |= not_reached_covariate(sample.gap_counts)
    weights = sample.data.weights
    cells = sample.groups.codes + 1 if sample.groups else np.zeros(len(weights), dtype=np.intp)
    cells = design.sets.cells(cells) if design.sets else cells
    return centred(columns, cells, weights)
