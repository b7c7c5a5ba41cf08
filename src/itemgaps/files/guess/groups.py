"""Which columns divide the persons into groups, and within which others their ids restart."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from itemgaps.files.cells import (
    combine,
    crossed,
    distinct,
)
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.items import about_items
from itemgaps.files.guess.names import (
    BOOKLET,
    OF_DESIGN,
    SAMPLE_ROWS,
    named,
    outer_units,
)
from itemgaps.files.guess.roles import are_labels

_FEWEST_IN_A_CLUSTER = 3


def restart_scope(source: Source, columns: Sequence[str]) -> list[str]:
    """The units, such as countries, in each of which the ids of these clusters seem to restart.

    An id that occurs in two countries is two schools, unless that is the persons' own country.
    """
    scope: list[str] = []
    own = combine([source.cells(name) for name in columns]).codes
    for name in outer_units(columns[-1], source.names):
        outer = source.cells(name).codes
        known = (own >= 0) & (outer >= 0)
        if known.any() and _splits_clusters(own[known], outer[known]):
            scope.append(name)
            own = np.where(known, crossed(own, outer), -1)
    return scope


def _splits_clusters(ids: np.ndarray, outer: np.ndarray) -> bool:
    """The persons' own country leaves a few of a kind in a school. Or most have the same one, and
    it changes to and fro in a file that is sorted by school."""
    both = crossed(ids, outer)
    sizes, clusters = np.bincount(both), len(np.unique(ids))
    to_and_fro = count_runs(ids) == clusters and count_runs(both) > len(sizes)
    of_persons = to_and_fro and 2 * np.bincount(outer).max() > len(outer)
    large = bool(np.median(sizes) >= _FEWEST_IN_A_CLUSTER)
    return len(sizes) > clusters and large and not of_persons


def count_runs(codes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(codes)))


def group_codes(source: Source, name: str, rows: np.ndarray) -> np.ndarray | None:
    """The group of these rows from 1 on, and 0 for none. A measurement or an id has no groups."""
    head = source.head(name, SAMPLE_ROWS)
    if isinstance(first := head.iat[0], float) and float(first) % 1 > 0:
        return None
    varied = isinstance(head.dtype, pd.StringDtype) and head.nunique() > SAMPLE_ROWS // 2
    if varied and not are_labels(distinct(head)):
        return None
    codes = np.append(source.quick_cells(name).codes, np.int8(-1))[rows.ravel()]
    groups = pd.factorize(np.append(np.int8(-1), codes))[0][1:]
    return groups.reshape(rows.shape) if 1 < groups.max() <= rows.shape[-1] / 2 else None


def never_groups(source: Source, items: Collection[str]) -> set[str]:
    """The columns by which no test is handed out. Weights differ by group, but do not name it."""
    of_sampling = set(named(OF_DESIGN, source.names)).difference(named(BOOKLET, source.names))
    return about_items(source, items) | of_sampling
