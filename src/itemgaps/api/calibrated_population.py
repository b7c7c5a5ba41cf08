"""The population of a calibration as it is reported: groups, scales and the latent regression."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.files.sample import Sample
from itemgaps.formula.matrix import INTERCEPT
from itemgaps.inference.wald import wald
from itemgaps.models.irt.calibration import Calibration
from itemgaps.own_data.linking import linking
from itemgaps.result import Block


@dataclass(frozen=True, eq=False)
class CalibratedPopulation:
    """With covariates, means are intercepts, and variances and correlations are residual."""

    fit: Calibration
    sample: Sample

    @property
    def _several(self) -> bool:
        return len(self.fit.scales) > 1

    def distributions(self) -> pd.DataFrame:
        """A row for each group and scale."""
        groups = self.sample.groups
        sizes = np.bincount(groups.codes) if groups else [self.sample.data.n_persons]
        return pd.DataFrame(
            {
                "group": group,
                "scale": name,
                "n": sizes[g],
                "mean": scale.estimates.means[g],
                "se_mean": scale.errors.means[g],
                "variance": scale.estimates.variances[g],
                "se_variance": scale.errors.variances[g],
            }
            for g, group in enumerate(self.fit.groups)
            for name, scale in self.fit.scales.items()
        )

    def correlations(self) -> pd.DataFrame:
        """A row for each group and pair of scales."""
        estimates, errors = self.fit.estimates.correlations, self.fit.errors.correlations
        rows = [
            (group, one, other, estimates[g, j, k], errors[g, j, k])
            for g, group in enumerate(self.fit.groups)
            for (j, one), (k, other) in combinations(enumerate(self.fit.scales), 2)
        ]
        return pd.DataFrame(rows, columns=["group", "scale", "with", "correlation", "se"])

    def coefficients(self) -> pd.DataFrame:
        """The regression of each scale, which a column names if there are several."""
        tables = {name: self._coefficients(name) for name in self.fit.scales}
        table = pd.concat(tables, names=["scale"]).reset_index("scale").reset_index(drop=True)
        return table if self._several else table.drop(columns="scale")

    def _coefficients(self, name: str) -> pd.DataFrame:
        """There is an intercept only where anchors set the origin, and no groups have their own."""
        scale, design = self.fit.scales[name], linking(self.sample)
        estimates = np.append(scale.estimates.means[0], scale.estimates.effects)
        errors = np.append(scale.errors.means[0], scale.errors.effects)
        table = pd.DataFrame({"term": [INTERCEPT, *self.fit.terms], **wald(estimates, errors)})
        unlinked = design.unlinked(design.deciding)
        shown = [term.partition("[")[0] not in unlinked for term in self.fit.terms]
        return table[[bool(self.sample.given and not self.sample.groups), *shown]]

    def to_dict(self) -> dict[str, Any]:
        """At the top, and in each group, a single number is that of the first scale."""
        fit = self.fit
        scales = {name: self._scale_entry(name) for name in fit.scales}
        sizes = self.distributions().groupby("group")["n"].first()
        groups = {
            group: {"n": sizes[group], **self._group_entry(g)} for g, group in enumerate(fit.groups)
        }
        return {
            **{key: value for key, value in self._group_entry(0).items() if "mean" not in key},
            **scales[fit.items.scales[0]],
            "groups": groups if self.sample.groups else {},
            "scales": scales,
        }

    def _scale_entry(self, name: str) -> dict[str, Any]:
        scale, items = self.fit.scales[name], self.fit.items
        return {
            "mean": items.means[items.scales.index(name)],
            "variance": scale.estimates.variances[0],
            "variance_se": scale.errors.variances[0],
            "reliability": scale.reliability,
            "coefficients": self._coefficients(name).set_index("term").to_dict("index"),
        }

    def _group_entry(self, g: int) -> dict[str, Any]:
        fit, names = self.fit, list(self.fit.scales)
        entry: dict[str, Any] = {}
        for suffix, part in ("", "estimates"), ("_se", "errors"):
            whole = getattr(fit, part)
            entry |= {
                f"mean{suffix}": whole.means[g],
                f"variance{suffix}": whole.variances[g],
                f"means{suffix}": {n: getattr(s, part).means[g] for n, s in fit.scales.items()},
                f"covariance{suffix}": pd.DataFrame(whole.covariances[g], names, names).to_dict(),
                f"correlation{suffix}": pd.DataFrame(whole.correlations[g], names, names).to_dict(),
            }
        return entry

    def group_columns(self) -> dict[str, np.ndarray]:
        """For the item file: each group's population on the scale of each item."""
        fit, columns = self.fit, {}
        own = fit.items.scale_codes
        for g, group in enumerate(fit.groups if self.sample.groups else ()):
            means = np.array([scale.estimates.means[g] for scale in fit.scales.values()])
            columns[f"mean_{group}"] = means[own]
            columns[f"variance_{group}"] = np.diag(fit.estimates.covariances[g])[own]
            for k, name in enumerate(fit.scales if self._several else ()):
                columns[f"correlation_{name}_{group}"] = fit.estimates.correlations[g, k, own]
        return columns

    def blocks(self) -> Iterator[Block]:
        yield self.coefficients().dropna(axis="columns", how="all")
        if not (self.sample.groups or self._several):
            yield self._lone_variance()
            return
        distributions = self.distributions()
        if not self.sample.groups:
            distributions["reliability"] = [scale.reliability for scale in self.fit.scales.values()]
        yield self._tidied(distributions if self._several else distributions.drop(columns="scale"))
        yield self._tidied(self.correlations())
        yield "\n".join(self._legend())

    def _tidied(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.sample.groups:
            table = table.drop(columns=["group", "n"], errors="ignore")
        return table.dropna(axis="columns", how="all")

    def _lone_variance(self) -> str:
        fit = self.fit
        name = "Residual variance" if fit.terms else "Variance"
        error = fit.errors.variances.item()
        se = "" if np.isnan(error) else f" (SE {error:.3f})"
        fixed = " (fixed)" if fit.fixed_variances.item() else ""
        return (
            f"{name} of {fit.items.scales[0]} {fit.estimates.variances.item():.3f}{se}{fixed}, "
            f"EAP reliability {fit.reliability:.3f}"
        )

    def _legend(self) -> Iterator[str]:
        fit, group = self.fit, self.sample.measuring.group
        if group:
            reference = "" if self.sample.given else f"The reference is {group} {fit.groups[0]}. "
            each = ", ".join(f"{s.reliability:.3f} ({name})" for name, s in fit.scales.items())
            yield f"{reference}EAP reliability {each}."
        if fit.terms:
            spread = "Variances and correlations" if self._several else "Variances"
            yield f"{spread} are those of what the regression leaves unexplained."
        if group and self.sample.variables:
            yield "Means are those of persons whose covariates are 0."
