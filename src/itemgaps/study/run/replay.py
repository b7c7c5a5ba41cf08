"""One replication of one condition and method, with all that its stages saw and gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.records import Record
from itemgaps.study.run.inprocess import Memory
from itemgaps.study.spec.factors import level_text
from itemgaps.study.spec.schema import refuse_unknown
from itemgaps.study.spec.study import Condition, Study
from itemgaps.study.stages.data_records import patched, to_dataset, to_truth
from itemgaps.study.stages.failures import failure_in
from itemgaps.wording import option


def chosen_condition(study: Study, at: Mapping[str, Any]) -> Condition:
    """The one condition with these levels."""
    levels = {name: level_text(level) for name, level in at.items()}
    refuse_unknown("factor", levels, study.factors, "")
    for name, level in levels.items():
        refuse_unknown(f"level of {name}:", [level], study.factors[name], "")
    found = [c for c in study.conditions if levels.items() <= c.levels.items()]
    if not found:
        raise InputError("The study excludes that condition.")
    if len(found) > 1:
        choices = {name: dict.fromkeys(c.levels[name] for c in found) for name in study.factors}
        open_ones = [f"{name}={'|'.join(left)}" for name, left in choices.items() if len(left) > 1]
        needed = " ".join(f"{option('at')} {choice}" for choice in open_ones)
        raise InputError(f"{len(found)} conditions are left. Choose one: {needed}")
    return found[0]


def replayed(
    plan: Plan, condition: Condition, method: str, replication: int
) -> tuple[Dataset | None, pd.DataFrame, pd.DataFrame, str]:
    """The method's data, the estimates of each draw, the pooled ones, and any traceback."""
    refuse_unknown("method", [method], condition.methods, "")
    if replication < 1:
        raise InputError(f"Replications count from 1, so there is no number {replication}.")
    pool, memory = plan.pool(condition, condition.methods[method]), Memory()
    tasks = {"pool": pool, **pool.inputs, **pool.inputs["analyse"].inputs}
    records = {name: memory.run(task, replication, replication)[0] for name, task in tasks.items()}
    data, truth = _given(records["generate"], records.get("ampute"))
    traceback = "".join(failure["traceback"] for failure in records["analyse"].about["failures"])
    return data, _draws(records["analyse"]), _pooled(records["pool"], truth), traceback.rstrip()


def _pooled(pooled: Record, truth: Mapping[str, float]) -> pd.DataFrame:
    names = pooled.about["names"]
    table = {"parameter": names, "truth": [truth.get(name, np.nan) for name in names]}
    return pd.DataFrame(table | {name: pooled.arrays[name][0] for name in ("estimate", "se", "df")})


def _given(complete: Record, gaps: Record | None) -> tuple[Dataset | None, Mapping[str, float]]:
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
