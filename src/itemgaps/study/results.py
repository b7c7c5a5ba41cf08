"""The aggregated results of a study: all that a report reads."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import pandas as pd

from itemgaps.atomic import replacing


@dataclass(frozen=True, eq=False)
class StudyResults:
    """Tidy tables. Each starts with one text column for each factor of the study.

    performance: method, parameter, measure, value, mcse, replications
    draws: method, parameter, draw (from 1), measure (`mean` or `mean_se`), value, mcse
    design: quantity, value, mcse. The populations' checks and the achieved missing rates.
    failures: method, replications, failed, unconverged, boundary (counts of replications), fits,
        boundary_fits, error (the first message, or empty), first_failed (its replication, or 0)
    intervals: method, parameter, estimate, se, lower, upper, truth. One row for each of the
        first replications of the parameters that have a standard error, for zip plots.
    """

    performance: pd.DataFrame
    draws: pd.DataFrame
    design: pd.DataFrame
    failures: pd.DataFrame
    intervals: pd.DataFrame

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        return cls(*(pd.read_parquet(Path(folder, f"{t.name}.parquet")) for t in fields(cls)))

    def write(self, folder: str | Path) -> None:
        """Write a new folder, with one Parquet file for each table."""
        with replacing(Path(folder)) as partial:
            partial.mkdir()
            for table in fields(self):
                getattr(self, table.name).to_parquet(partial / f"{table.name}.parquet")
