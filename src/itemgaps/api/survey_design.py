"""The sampling design of a table of persons, from the columns that the user names."""

from dataclasses import dataclass

import numpy as np

from itemgaps.analyse.survey import Design, jackknife_weights
from itemgaps.data.layout import select_columns
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import read_numbers
from itemgaps.files.formats.read import Source
from itemgaps.options import Names
from itemgaps.wording import counted

_MOST_ZONES = 2000


@dataclass(frozen=True)
class Sampling:
    """The options of `summarise` that describe the sample."""

    weights: str | None
    cluster: str | None
    jk_zone: str | None
    jk_rep: str | None
    jk_both: bool
    replicates: Names
    fay: float | None
    replicate_factor: float | None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.cluster, self.jk_zone, self.replicates))) > 1:
            raise InputError("Give only one of --cluster, --jk-zone and --replicates.")
        if bool(self.jk_zone) != bool(self.jk_rep) or (self.jk_both and not self.jk_zone):
            raise InputError("The jackknife needs both --jk-zone and --jk-rep.")
        if (self.fay is not None) + (self.replicate_factor is not None) != bool(self.replicates):
            raise InputError(
                "--replicates goes with one of --fay (0.5 for PISA, 0 for plain BRR) and "
                "--replicate-factor (1 for a paired jackknife)."
            )
        if self.replicates and not self.weights:
            raise InputError("--replicates needs the full sample's weight too: give --weights.")
        if not 0 <= (self.fay or 0) < 1:
            raise InputError(f"--fay is {self.fay}, but must be at least 0 and below 1.")
        if self.replicate_factor is not None and not 0 < self.replicate_factor < np.inf:
            raise InputError(f"--replicate-factor is {self.replicate_factor}; it must be positive.")

    @property
    def columns(self) -> list[str]:
        named = [self.weights, self.cluster, self.jk_zone, self.jk_rep]
        replicates = [self.replicates] if isinstance(self.replicates, str) else self.replicates
        return [name for name in (*named, *(replicates or ())) if name]

    def design(self, table: Source) -> tuple[Design, str]:
        """The design, and how to say where its standard errors come from."""
        weighted = self.weights is not None
        weights = _weights(table, self.weights) if self.weights else np.ones(len(table.frame))
        if self.cluster:
            clusters = _labels(table, self.cluster)
            said = f"clustered in {counted(clusters.max() + 1, 'level')} of {self.cluster}"
            return Design(weights, weighted, clusters), said
        if self.jk_zone and self.jk_rep:
            zones, halves = _labels(table, self.jk_zone), _weights(table, self.jk_rep)
            if not np.isin(halves, (0, 1)).all():
                raise InputError(f"--jk-rep {self.jk_rep} must be 0 or 1 for every person.")
            if zones.max() >= _MOST_ZONES:
                raise InputError(f"{self.jk_zone} has more than {_MOST_ZONES:,} zones, the limit.")
            replicates = jackknife_weights(weights, zones, halves, self.jk_both)
            design = Design(weights, True, None, replicates, 0.5 if self.jk_both else 1)
            return design, f"by the jackknife, {counted(replicates.shape[1], 'replicate')}"
        if not self.replicates:
            return Design(weights, weighted), "for independent persons"
        names = [n for n in select_columns(self.replicates, table.names) if n != self.weights]
        if len(names) < 2:
            raise InputError("--replicates must name at least two replicate weights.")
        factor = self.replicate_factor or 1 / (len(names) * (1 - (self.fay or 0)) ** 2)
        replicates = np.column_stack([_weights(table, name) for name in names])
        kind = "replicate weights" if self.fay is None else f"BRR with Fay's factor {self.fay}"
        return Design(
            weights, True, None, replicates, factor
        ), f"by {kind}, {len(names)} replicates"


def _weights(table: Source, name: str) -> np.ndarray:
    values = read_numbers(table, name, GapCodes({}, {name: {}}))
    if bad := np.count_nonzero(~(np.isfinite(values) & (values >= 0))):
        raise InputError(f"{name!r} is empty or negative in {counted(bad, 'row')}. Correct them.")
    if not values.any():
        raise InputError(f"{name!r} is zero in every row.")
    return values


def _labels(table: Source, name: str) -> np.ndarray:
    cells = table.cells(name)
    blank = np.array([*(not canonical(text) for text in cells.levels), True])
    if empty := np.count_nonzero(blank[cells.codes]):
        raise InputError(f"{name!r} is empty in {counted(empty, 'row')}. Correct them.")
    if len(cells.levels) < 2:
        raise InputError(f"{name!r} has one value only, which gives no standard errors.")
    return cells.codes
