"""The aggregated results of a study: all that a report reads."""

from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self
from zlib import crc32

import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.data.estimates import Kind, Summarised
from itemgaps.errors import InputError
from itemgaps.files.formats.parquet import read_frame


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

    `parameters` has no factors: it gives each `parameter` of the study its `kind`.
    """

    performance: pd.DataFrame
    draws: pd.DataFrame
    design: pd.DataFrame
    failures: pd.DataFrame
    intervals: pd.DataFrame
    parameters: pd.DataFrame

    @property
    def kinds(self) -> dict[str, Kind | Summarised]:
        """The kind of each parameter, as the analysis declared it."""
        return dict(zip(self.parameters.parameter, self.parameters.kind, strict=True))

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """The tables in a folder. In one without `parameters`, each has the kind `other`."""
        folder = Path(folder).absolute()
        files = {table.name: folder / f"{table.name}.parquet" for table in fields(cls)}
        kinds = files.pop("parameters")
        tables = {name: _read_table(file) for name, file in files.items()}
        if kinds.exists():
            return cls(**tables, parameters=_read_table(kinds))
        names = tables["performance"][["parameter"]].drop_duplicates(ignore_index=True)
        return cls(**tables, parameters=names.assign(kind="other"))

    def write(self, folder: str | Path) -> None:
        """Write a new folder, with a Parquet file and its checksum for each table."""
        with replacing(Path(folder).absolute()) as partial:
            partial.mkdir()
            for name, table in vars(self).items():
                content = table.to_parquet()
                (partial / f"{name}.parquet").write_bytes(content)
                (partial / f"{name}.crc32").write_text(str(crc32(content)))


def _read_table(file: Path) -> pd.DataFrame:
    """Parquet notices only some damage, and older folders have no checksums."""
    checksum = file.with_suffix(".crc32")
    with suppress(OSError, ValueError, LookupError, TypeError, NotImplementedError):
        content = file.read_bytes()
        if not checksum.exists() or int(checksum.read_text()) == crc32(content):
            return read_frame(content)
    raise InputError(
        f"{file} is missing or damaged. Delete the folder {file.parent} and run again, to have it "
        "recomputed."
    )
