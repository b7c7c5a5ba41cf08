"""The draws of an incomplete background variable, as columns of the user's table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Column, Factor, is_missing, plain
from itemgaps.files.covariates import Covariate


class DrawnVariable:
    """The `observed` variable, which was `read` from these `cells`.

    A drawn level is spelled as the file spells it. A category that looks like a code may mean
    "not applicable", so it stays.
    """

    def __init__(self, observed: Column, cells: pd.Series, read: Covariate | None) -> None:
        self._observed, self._gaps = observed, np.flatnonzero(is_missing(observed))
        self._stays = np.zeros(0, dtype=np.intp)
        if isinstance(observed, Factor):
            if read and read.suspects:
                self._stays = np.flatnonzero(
                    pd.to_numeric(cells, errors="coerce").isin(read.suspects)
                )
            example = np.zeros(len(observed.levels), dtype=np.intp)
            example[observed.codes[observed.codes >= 0]] = np.flatnonzero(observed.codes >= 0)
            self._spellings = cells.array.take(np.concatenate([example, self._stays]))
        self.has_gaps = not np.array_equal(self._stays, self._gaps)

    def cells(self, drawn: np.ndarray) -> Callable[[slice], Any]:
        """What gives a run of the cells, with these values in the gaps."""
        if isinstance(self._observed, Factor):
            return partial(self._levels, drawn)
        values = self._values(drawn, slice(None))
        known = values[~np.isnan(values)]
        if not np.array_equal(known, known.round()) or np.abs(known).max(initial=0) >= 2**53:
            return partial(self._values, drawn)
        return partial(self._whole, drawn, len(known) < len(values))

    def _values(self, drawn: np.ndarray, run: slice) -> np.ndarray:
        return _replaced(plain(self._observed), self._gaps, drawn, run)

    def _whole(self, drawn: np.ndarray, gappy: bool, run: slice) -> Any:
        values = self._values(drawn, run)
        whole = np.nan_to_num(values).astype(np.int64)
        return pd.arrays.IntegerArray(whole, np.isnan(values)) if gappy else whole

    def _levels(self, drawn: np.ndarray, run: slice) -> Any:
        codes, start = self._values(drawn, run).astype(np.intp).clip(min=-1), run.start or 0
        own = np.flatnonzero((self._stays >= start) & (self._stays < start + len(codes)))
        codes[self._stays[own] - start] = len(self._spellings) - len(self._stays) + own
        return self._spellings.take(codes, allow_fill=True)


def _replaced(values: np.ndarray, rows: np.ndarray, new: np.ndarray, run: slice) -> np.ndarray:
    """A run of the `values`, with the `new` ones in these `rows`."""
    start, stop, _ = run.indices(len(values))
    own, part = slice(*np.searchsorted(rows, [start, stop])), values[run].copy()
    part[rows[own] - start] = new[own]
    return part
