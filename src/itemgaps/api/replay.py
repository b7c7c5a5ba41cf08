"""One replication of one condition and method, in this process, for debugging."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError
from itemgaps.result import Block, Result
from itemgaps.study.plan.tasks import Plan, Task
from itemgaps.study.records import Record
from itemgaps.study.run.inprocess import Memory
from itemgaps.study.spec.factors import level_text
from itemgaps.study.spec.load import load_study
from itemgaps.study.spec.schema import refuse_unknown
from itemgaps.study.spec.study import Condition, Study
from itemgaps.study.stages.data_records import patched, to_dataset, to_truth
from itemgaps.study.stages.failures import failure_in


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Result):
    """`data` is what the method was given. `traceback` is empty unless the replication failed."""

    heading: str
    data: Dataset | None
    draws: pd.DataFrame
    pooled: pd.DataFrame
    traceback: str

    def blocks(self) -> Iterable[Block]:
        return [self.heading, self.traceback, self.draws, self.pooled]

    def tidy(self) -> pd.DataFrame:
        return self.pooled

    def to_dict(self) -> dict[str, Any]:
        return {"draws": self.draws, "pooled": self.pooled, "traceback": self.traceback}


def replay(
    study: str | Path,
    method: str,
    replication: int = 1,
    at: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
) -> Replay:
    """Recompute exactly what the workflow does. `at` picks the condition by its factors' levels."""
    plan = Plan(load_study(study, seed))
    condition = _condition(plan.study, {name: level_text(v) for name, v in (at or {}).items()})
    refuse_unknown("method", [method], condition.methods, "")
    if replication < 1:
        raise InputError(f"Replications count from 1, so there is no number {replication}.")
    task, memory = plan.pool(condition, condition.methods[method]), Memory()

    def record(task: Task) -> Record:
        return memory.run(task, replication, replication)[0]

    pooled, fits = record(task), record(task.inputs["analyse"])
    data, truth = _given({name: record(t) for name, t in task.inputs["analyse"].inputs.items()})
    names = pooled.about["names"]
    table = {"parameter": names, "truth": [truth.get(name, np.nan) for name in names]}
    table |= {name: pooled.arrays[name][0] for name in ("estimate", "se", "df")}
    return Replay(
        heading=", ".join(
            filter(None, [f"Replication {replication} of {method}", condition.label])
        ),
        data=data,
        draws=_draws(fits),
        pooled=pd.DataFrame(table),
        traceback="".join(failure["traceback"] for failure in fits.about["failures"]).rstrip(),
    )


def _condition(study: Study, levels: dict[str, str]) -> Condition:
    refuse_unknown("factor", levels, study.factors, "")
    for name, level in levels.items():
        refuse_unknown(f"level of {name}:", [level], study.factors[name], "")
    found = [c for c in study.conditions if levels.items() <= c.levels.items()]
    if not found:
        raise InputError("The study excludes that condition.")
    if len(found) > 1:
        choices = {name: dict.fromkeys(c.levels[name] for c in found) for name in study.factors}
        needed = [
            f"--at {name}={'|'.join(left)}" for name, left in choices.items() if len(left) > 1
        ]
        raise InputError(f"{len(found)} conditions are left. Choose one: {' '.join(needed)}")
    return found[0]


def _given(inputs: dict[str, Record]) -> tuple[Dataset | None, Mapping[str, float]]:
    complete, gaps = inputs["generate"], inputs.get("ampute")
    if failure_in(complete, gaps):
        return None, {}
    return to_dataset(patched(complete, gaps) if gaps else complete), to_truth(complete).values


def _draws(fits: Record) -> pd.DataFrame:
    names, arrays = fits.about["names"], fits.arrays
    count = len(arrays["replication"])
    return pd.DataFrame(
        {
            "draw": np.arange(1, count + 1).repeat(len(names)),
            "parameter": names * count,
            "estimate": arrays["estimates"].ravel(),
            "se": np.sqrt(arrays["variances"].ravel()),
            **{name: arrays[name].repeat(len(names)) for name in ("converged", "boundary")},
        }
    )
