"""One replication of one condition and method, in this process, for debugging."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.result import Block, Result
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.replay import chosen_condition, replayed
from itemgaps.study.spec.load import load_study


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
    condition = chosen_condition(plan.study, at or {})
    heading = ", ".join(filter(None, [f"Replication {replication} of {method}", condition.label]))
    return Replay(heading, *replayed(plan, condition, method, replication))
