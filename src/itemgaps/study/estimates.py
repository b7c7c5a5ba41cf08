"""Every replication's pooled estimates, labelled, in parts of a bounded size."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.study.plan.tasks import Plan
from itemgaps.study.records import Record
from itemgaps.study.spec.study import Condition
from itemgaps.study.stages.batch import Batch
from itemgaps.study.stages.data_summary import read_summary
from itemgaps.study.stages.disk import Disk

_ROWS_A_PART = 100_000
_POOLED = ("estimate", "se", "df")
_COLUMNS = ("replication", "parameter", *_POOLED, "truth", "converged")


def estimate_parts(plan: Plan, folder: Path) -> Iterator[pd.DataFrame]:
    """A row for each condition, method, replication and parameter, in that order."""
    study = plan.study
    batch = Batch(plan.aggregate.job(1, study.replications), Disk(folder))
    # A factor gives way to a column of its name.
    headings = {name: f"factor_{name}" if name in _COLUMNS else name for name in study.factors}
    for setting, condition in zip(study.conditions, batch.job.arguments["conditions"], strict=True):
        levels = {headings[name]: level for name, level in condition["levels"].items()}
        truths = read_summary(batch, condition["generate"], "truth")
        for label, key in condition["methods"].items():
            [pooled] = batch.records(key)
            names = pooled.about["names"] or _expected_names(
                batch, _peers(plan, setting, label), truths
            )
            for columns in _columns(pooled, names, truths):
                if study.intervals == "normal":
                    columns["df"] = np.where(np.isnan(columns["df"]), np.nan, np.inf)
                yield pd.DataFrame({**levels, "method": label, **columns})


def _peers(plan: Plan, condition: Condition, label: str) -> list[str]:
    """The keys of the methods' pools: of those with this one's analysis, if there are others."""
    others = [method for name, method in condition.methods.items() if name != label]
    alike = [method for method in others if method.analysis is condition.methods[label].analysis]
    return [plan.pool(condition, method).key for method in alike or others]


def _expected_names(batch: Batch, peers: list[str], truths: Mapping) -> list[str]:
    """For a method without any result: what its peers estimate, or else what is true."""
    pools = (record for key in peers for record in batch.records(key))
    names = dict.fromkeys(name for record in pools for name in record.about["names"])
    return list(names or truths) or [""]


def _columns(
    pooled: Record, names: list[str], truths: Mapping[str, np.ndarray]
) -> Iterator[dict[str, np.ndarray]]:
    converged = (pooled.arrays["fits"] > 0) & (pooled.arrays["unconverged"] == 0)
    step = max(_ROWS_A_PART // len(names), 1)
    for start in range(0, len(converged), step):
        rows = np.arange(start, min(start + step, len(converged)))
        unknown = np.full((len(rows), len(names)), np.nan)
        found = {n: pooled.arrays[n][rows] if pooled.about["names"] else unknown for n in _POOLED}
        found["df"] = np.where(np.isnan(found["se"]), np.nan, found["df"])
        truth = [truths[name][rows] if name in truths else unknown[:, 0] for name in names]
        yield {
            "replication": (rows + 1).repeat(len(names)),
            "parameter": np.tile(names, len(rows)),
            **{name: values.ravel() for name, values in found.items()},
            "truth": np.column_stack(truth).ravel(),
            "converged": converged[rows].repeat(len(names)),
        }
