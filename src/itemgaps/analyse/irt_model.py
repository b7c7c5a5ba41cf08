"""What `calibrate` computes, as the analysis of a study."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from itemgaps.analyse.propensity import (
    ANSWERING_MODEL,
    calibrate_answering,
    centred,
    not_reached_covariate,
)
from itemgaps.data import estimands
from itemgaps.data.dataset import OMITTED, Dataset, Factor, Table
from itemgaps.data.estimates import Estimates
from itemgaps.errors import InputError
from itemgaps.files.answering import ANSWERING, GapCounts, with_answering
from itemgaps.formula.coding import as_factor
from itemgaps.models.irt.calibration import Calibration, study_priors
from itemgaps.models.irt.checks.warm import warm_estimates
from itemgaps.models.irt.standardised import Standardised, standardised
from itemgaps.models.model import Model
from itemgaps.models.population.rates import gap_rates
from itemgaps.options import Calibrating, GapScoring, ItemPriors, Rate, takes


@dataclass(frozen=True)
class Treatment(GapScoring):
    """How the model of a study treats the gaps."""

    fraction: Rate | None = None
    rates: bool = False
    propensity: bool = False

    def __post_init__(self) -> None:
        chosen = {
            "`omitted: wrong`": self.omitted == "wrong",
            "`fraction`": self.fraction is not None,
            "`rates`": self.rates,
            "`propensity`": self.propensity,
        }
        if len(given := [name for name, on in chosen.items() if on]) > 1:
            raise InputError(f"{' and '.join(given)} each treat the omissions. Choose one.")


@takes(calibrating=Calibrating, treatment=Treatment, own=ItemPriors)
def irt_model(
    data: Dataset,
    study: Model,
    *,
    group: str | None = None,
    persons: Literal["eap", "wle"] = "eap",
    fixed_items: bool = False,
    se: bool = True,
    calibrating: Calibrating,
    treatment: Treatment,
    own: ItemPriors,
) -> Estimates:
    """Item parameters, persons' abilities and group means, by marginal maximum likelihood.

    Gaps are skipped, or scored wrong. An omission can also count as a `fraction` of a right answer,
    or the model can have the persons' `rates` of gaps as covariates, or their `propensity` to
    answer as a further scale. All is on the metric on which ability has mean 0 and SD 1 or, with
    `fixed_items`, on that of the study's calibration.
    """
    if fixed_items and study.items is None:
        raise InputError("`fixed_items` needs calibrated items: add model.calibration.")
    if treatment.fraction is not None and (persons == "wle" or data.top_scores.max() > 1):
        raise InputError("`fraction` takes items that are scored 0 or 1, and `persons: eap`.")
    scored = data.scored_wrong(**treatment.wrong)
    groups = as_factor(data.person_column(group)) if group else None
    omits = bool(np.any(scored.score == OMITTED))
    with_propensity = treatment.propensity and omits
    models = [calibrating.item_model] * data.n_items
    fit = calibrate_answering(
        with_answering(scored) if with_propensity else scored,
        models + [ANSWERING_MODEL] * data.n_items * with_propensity,
        study_priors(calibrating, own),
        groups=groups,
        covariates=_covariates(scored, groups, treatment),
        anchors=study.items if fixed_items else None,
        fraction=treatment.fraction,
    )
    fractional = treatment.fraction is not None and omits
    found, variances = standardised(fit.point, se and not fractional)
    names, kinds, estimates = zip(*_named(data, fit, found, group, fixed_items), strict=True)
    sampling = [value for *_, value in _named(data, fit, variances, group, fixed_items)]
    abilities = list(_abilities(fit, found, persons))
    return Estimates(
        names,
        np.array(estimates),
        np.array(sampling),
        kinds=kinds,
        persons={name: values for name, values, _ in abilities},
        person_variances={name: values for name, _, values in abilities},
    )


def _covariates(data: Dataset, groups: Factor | None, treatment: Treatment) -> Table:
    """What the gaps add to the model, centred in each group."""
    counts = GapCounts.in_data(data)
    nobody = np.zeros(data.n_persons, dtype=bool)  # a calibration's covariates have no gaps
    columns = dict(gap_rates(*counts, absent=nobody)) if treatment.rates else {}
    if treatment.propensity:
        columns |= not_reached_covariate(counts)
    cells = groups.codes + 1 if groups else np.zeros(data.n_persons, dtype=np.intp)
    return centred(columns, cells, data.weights)


def _measured(fit: Calibration) -> list[str]:
    """The test's own scales, which come before the propensity."""
    return [name for name in fit.scales if name != ANSWERING]


def _named(
    data: Dataset, fit: Calibration, found: Standardised, group: str | None, fixed_items: bool
) -> estimands.Named:
    if not fixed_items:
        guesses = found.c if "3pl" in fit.items.models else None
        names = data.item_names.tolist()
        yield from estimands.of_items(names, data.top_scores, found.a, found.b, guesses)
    if group:
        moments = found.means, found.sds, found.differences
        yield from estimands.of_groups(group, fit.groups, _measured(fit), *moments)
    elif fixed_items:
        yield from estimands.of_everyone(_measured(fit), found.means[0], found.sds[0])
    yield from estimands.of_correlations(list(fit.scales), found.correlations)


def _abilities(
    fit: Calibration, metric: Standardised, kind: str
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each scale's estimates and their variances."""
    scales = _measured(fit)
    for k, scale in enumerate(scales):
        name = estimands.ability_name(scale, scales)
        if kind == "eap":
            own, origin, unit = fit.point.abilities(k), metric.origins[k], metric.units[k]
            yield name, (own.means - origin) / unit, own.variances / unit**2
        else:
            items = replace(fit.items, a=metric.a, b=metric.b).of_scale(scale)
            estimates, errors = warm_estimates(fit.data, items)
            yield name, estimates, errors**2
