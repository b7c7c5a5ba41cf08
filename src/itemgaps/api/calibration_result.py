"""The result of `calibrate`: its tables, its JSON and its printed page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.api.calibrated_population import CalibratedPopulation
from itemgaps.api.checked_items import check_blocks, flag_frame, item_entries, opening
from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.files.answering import ANSWERING, column_prefixes
from itemgaps.files.formats.lazy import LazyTable
from itemgaps.files.item_file import ItemFile, parameter_columns
from itemgaps.files.item_record import Record
from itemgaps.files.sample import Sample
from itemgaps.models.irt import calibration
from itemgaps.models.irt.checks.warm import warm_estimates
from itemgaps.models.irt.reported import Reported
from itemgaps.models.outliers import outlier_notes
from itemgaps.own_data.calibration import record_of
from itemgaps.own_data.checks.item_checks import ItemChecks
from itemgaps.own_data.linking import linking
from itemgaps.own_data.omitting import omitting_notes
from itemgaps.result import Block, Result
from itemgaps.wording import counted, some

_MOST_LISTED = 50


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationResult(Result):
    """Item parameters (`tidy()`), EAPs (`persons`), and the population: `groups`, `covariance` and
    the latent regression (`coefficients`). A single number is of the first group and scale."""

    _fit: calibration.Calibration
    _sample: Sample

    @property
    def _anchors(self) -> ItemFile | None:
        return self._sample.given

    @property
    def record(self) -> Record:
        """How gaps were treated, so that a command that is given these items treats them alike."""
        return record_of(self._sample)

    @cached_property
    def _population(self) -> CalibratedPopulation:
        return CalibratedPopulation(self._fit, self._sample)

    @property
    def parameters(self) -> ItemParameters:
        return self._fit.items

    @property
    def loglik(self) -> float:
        """The marginal log-likelihood, without the priors."""
        return self.parameters.loglik

    @property
    def variance(self) -> float:
        """The variance of ability, or with covariates its residual variance."""
        return float(self._fit.estimates.variances[0])

    @property
    def reliability(self) -> float:
        """The share of the variance of ability that the EAP scores hold."""
        return self._fit.reliability

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The latent regression. It has an intercept only where anchors set the origin."""
        return self._population.coefficients()

    @property
    def groups(self) -> pd.DataFrame:
        """The mean and variance of each group on each scale."""
        return self._population.distributions()

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the scales, or with covariates of their residuals."""
        scales = list(self._fit.scales)
        return pd.DataFrame(self._fit.estimates.covariances[0], scales, scales)

    @property
    def correlations(self) -> pd.DataFrame:
        """Of each pair of scales in each group, with standard errors."""
        return self._population.correlations()

    @cached_property
    def _checks(self) -> ItemChecks:
        return ItemChecks(self._fit, self._sample)

    @property
    def flags(self) -> pd.DataFrame:
        """A row for each reason to look at an item: its `kind`, any `group`, and a `text`."""
        return flag_frame(self._checks)

    @property
    def item_fit(self) -> pd.DataFrame:
        """Each item's `item_rest` correlation, `infit`, `outfit` and `rmsd`."""
        return self._checks.statistics

    @property
    def group_fit(self) -> pd.DataFrame:
        """The `rmsd` and `md` of each item in each group."""
        return self._checks.by_group

    @property
    def options(self) -> pd.DataFrame | None:
        """With a key, the `share` of each option and the `mean_ability` of those who chose it."""
        return options.frame() if (options := self._checks.options) else None

    def page(self) -> str:
        """The HTML page with each item's curve and gaps."""
        from itemgaps.item_page.page import item_page

        return item_page(self._checks, self._heading)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """The file's persons with their posterior mean `eap` and Warm's `wle`, each with its SE."""
        return self.person_table().frame()

    def person_table(self) -> LazyTable:
        """`persons`, to be written."""
        return self._sample.with_columns(self._scores, "Rename it in the file.")

    @cached_property
    def _scores(self) -> dict[str, np.ndarray]:
        fit, sample = self._fit, self._sample
        scores = {"n_scores": sample.count_scores()}
        for name, prefix in column_prefixes(fit.items.scales).items():
            scale = fit.scales[name]
            scores |= {f"{prefix}eap": scale.eaps, f"{prefix}eap_se": scale.eap_sds}
            wle, wle_se = warm_estimates(fit.data, fit.items.of_scale(name))
            scores |= {f"{prefix}wle": wle, f"{prefix}wle_se": wle_se}
        return scores

    def tidy(self) -> pd.DataFrame:
        """A row an item: its responses, parameters and standard errors."""
        items, errors = self.parameters, self._fit.errors
        estimates = parameter_columns(items.models, items.a, items.b, items.c)
        spreads = parameter_columns(items.models, errors.a, errors.b, errors.c)
        columns: dict[str, Any] = {"item": items.names}
        if items.named_scales:
            columns["scale"] = items.scale
        columns["n"] = self._fit.n_scores
        for name, values in estimates.items():
            columns |= {name: values, f"se_{name}": spreads[name]}
        return pd.DataFrame(columns | {"status": self._fit.status.tolist(), "model": items.models})

    def item_file(self) -> pd.DataFrame:
        """`tidy()` with the population and the treatment of gaps, as `out` is written."""
        columns = self.record.columns(self.parameters) | self._population.group_columns()
        return pd.concat([self.tidy(), pd.DataFrame(columns)], axis="columns")

    def to_dict(self) -> dict[str, Any]:
        fit, items = self._fit, self.parameters
        estimates, errors = self._entries(fit.estimates), self._entries(fit.errors)
        about = zip(fit.status.tolist(), items.models.tolist(), items.scale.tolist(), strict=True)
        entries = [
            own | {"se": se, "status": status, "model": model, "scale": scale}
            for own, se, (status, model, scale) in zip(estimates, errors, about, strict=True)
        ]
        checked = item_entries(self._checks)
        return {
            "model": items.model_name,
            "flags": self.flags,
            "items": {
                name: own | checked[name] for name, own in zip(checked, entries, strict=True)
            },
            **self._population.to_dict(),
            "loglik": self.loglik,
            "aic": fit.aic,
            "converged": items.converged,
            "n_persons": self._sample.data.n_persons,
            "n_persons_left_out": np.count_nonzero(~self._sample.kept),
            "n_persons_all_zero": len(self._sample.loaded.all_zero),
            "n_obs": int(fit.n_scores[items.scale != ANSWERING].sum()),
            "gaps": self._sample.treatment._asdict(),
            "notes": [*self._checks.findings, *self._notes()],
            "reading": self._sample.loaded.reading.to_dict(),
        }

    @property
    def _heading(self) -> str:
        names = self._fit.items.model_name.upper()
        names = names.replace("RASCH", "Rasch").replace("GRADED", "Graded")
        size = counted(self._sample.everyone.n_items, "item")
        return f"{names} calibration of {size} on {counted(self._sample.data.n_persons, 'person')}."

    def blocks(self) -> Iterator[Block]:
        fit, table = self._fit, self.tidy()
        yield f"{self._heading} The logit is a (theta - b)."
        yield opening(self._checks)
        yield str(self._sample.loaded.reading)
        if set(fit.status) == {"estimated"}:
            table = table.drop(columns="status")
        if table["model"].nunique() == 1:
            table = table.drop(columns="model")
        yield table.dropna(axis="columns", how="all")
        yield from check_blocks(self._checks)
        if fit.data.n_persons > 1:
            yield from self._population.blocks()
        few = fit.data.n_persons == self._sample.everyone.n_persons <= _MOST_LISTED
        if few and set(fit.status) == {"anchor"}:
            yield self._listed_persons()
        yield (
            f"Log-likelihood {self.loglik:.3f}, AIC {fit.aic:.1f}; "
            f"converged in {counted(fit.iterations, 'iteration')}"
        )
        yield "\n".join(self._notes())

    def _listed_persons(self) -> pd.DataFrame:
        """Where all items are known, the scores are the result."""
        loaded = self._sample.loaded
        return loaded.person_columns().frame(loaded.roles.person_columns).assign(**self._scores)

    def _entries(self, source: Reported) -> Iterator[dict[str, Any]]:
        """Each item's estimates or standard errors, as the JSON names them."""
        items = self.parameters
        rows = zip(items.models, items.top_scores, source.a, source.b, source.c, strict=True)
        for model, top_score, a, b, c in rows:
            steps = {"thresholds": b[:top_score]} if model in PARTIAL_CREDIT else {"b": b[0]}
            yield {"a": a, **steps, "c": c}

    def _notes(self) -> Iterator[str]:
        fit, items = self._fit, self.parameters
        sample, unestimated = self._sample, items.top_scores == 0
        yield from sample.notes()
        yield from omitting_notes(items, fit.data)
        yield from linking(sample).notes(sample.background)
        yield from fit.notes
        if same := items.names[unestimated & (items.scale != ANSWERING)].tolist():
            yield f"No estimate for {some(same)}: no two persons differ in their scores."
        if same := items.names[unestimated & (items.scale == ANSWERING)].tolist():
            yield f"No estimate for {some(same)}: all answered that item, or none did."
        added = linking(sample).deciding.keys() - sample.variables
        added |= linking(sample).unlinked(sample.background).keys()
        if aliased := [term for term in fit.aliased if term.partition("[")[0] not in added]:
            yield f"Dropped, as the others determine them: {some(aliased)}."
        yield from outlier_notes(fit.capped)
        if self._anchors:
            yield self._anchors.note
            given = self._anchors.parameters
            if len(absent := np.setdiff1d(given.names[given.scale != ANSWERING], items.names)):
                yield f"Anchors that are not in the file: {some(absent.tolist())}."
        if described := str(fit.priors):
            yield f"Priors (mean, SD): {described}. The log-likelihood leaves them out."
