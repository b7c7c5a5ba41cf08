"""Item calibration of a user's file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from itemgaps.api.calibration_result import CalibrationResult
from itemgaps.cores import Progress
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.formats.read import Data
from itemgaps.files.item_file import given_items
from itemgaps.files.outputs import Outputs
from itemgaps.files.sample import Sample, read_sample
from itemgaps.models.irt.ties import Tie
from itemgaps.options import MIXED, Calibrating, Measuring, Names, takes
from itemgaps.own_data.calibration import calibrated
from itemgaps.own_data.checks.direction import naming_reversed_items
from itemgaps.own_data.restrictions import (
    Population,
    fixed_population,
    freed_items,
    offering_a_population,
)
from itemgaps.wording import option


@taking_datasets
@takes(calibrating=Calibrating, measuring=Measuring, layout=Layout)
def calibrate(
    data: Data,
    model: str | None = None,
    *,
    covariates: Names = None,
    anchors: Data | CalibrationResult | None = None,
    population: Population = None,
    free: Names | Mapping[str, Names] = None,
    se: bool = True,
    out: str | Path | None = None,
    person_scores: str | Path | None = None,
    page: str | Path | None = None,
    progress: Progress | None = None,
    calibrating: Calibrating,
    measuring: Measuring,
    layout: Layout,
) -> CalibrationResult:
    """Estimate item parameters by marginal maximum likelihood, check them, and score the persons.

    `model` is rasch, 2pl (the default), 3pl, pcm, gpcm, graded, or mixed for the 3PL on multiple
    choice alone; a column `model` of the `item_table` gives each item its own. `priors` turns the
    priors on or off; only the 3PL has them by default. `weights` names the sampling weights.

    Each level of the column `group` gets a mean and a variance. `scales` names the items of
    correlated scales: {"math": "M*", "science": "S*"}. Ability is regressed on the `covariates`
    in the same fit; numbers among them that stand for groups go in `categorical`. `anchors` is a
    table of items whose parameters stay fixed, with the constant `scaling` in their logit, or an
    earlier result. With them, `population` fixes the mean and SD of ability, as one candidate
    needs: (0, 1), or "anchors" for those that they record. `free` gives items parameters of their
    own in a group: {"Q5": "KOR"}.

    Gaps are skipped, unless `wrong` scores them 0 (omitted, or all) or `propensity` models them.
    `out`, `person_scores` and `page` are files for the items, for the persons' EAP and WLE scores,
    and for an HTML page with each item's curve.

    >>> itemgaps.calibrate(itemgaps.example(), "2pl", items="Q*", omitted=9, not_reached=6)
    """
    given = given_items(anchors, measuring.scaling)
    sample = read_sample(
        data,
        layout,
        measuring,
        covariates,
        calibrating=calibrating,
        complete=True,
        given=given,
        anchored=True,
    )
    _check_asymptotes(sample, calibrating)
    outputs = Outputs([out, person_scores], [*sample.loaded.inputs, anchors], others=[page])
    ties: list[Tie] = [*freed_items(free, sample), *fixed_population(population, sample)]
    with offering_a_population(sample, population), naming_reversed_items(sample.everyone):
        fit = calibrated(
            sample, calibrating, covariates=sample.background, ties=ties, se=se, progress=progress
        )
    result = CalibrationResult(fit, sample)
    tables = result.item_file() if out else None, result.person_table() if person_scores else None
    outputs.write([*tables, lambda path: path.write_bytes(result.page().encode())])
    return result


def _check_asymptotes(sample: Sample, calibrating: Calibrating) -> None:
    chosen = calibrating.model or sample.loaded.of_items("model")
    if sample.given and not chosen and np.any(sample.given.parameters.c > 0):
        raise InputError(
            "The anchors have lower asymptotes, which the default model lacks. Say whether the "
            f"other items have them too: {option('model', '3pl')}, or {option('model', '2pl')}, or "
            f"for multiple choice alone {option('model', MIXED)}."
        )
