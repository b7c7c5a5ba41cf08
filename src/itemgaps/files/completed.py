"""Completed scores, put back into the shape and the spelling of the user's table."""

from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, first_rows
from itemgaps.files.load import Loaded


class Completer:
    """Fills the table's gaps with the scores of a completed copy of `loaded.with_gaps()`."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.roles = loaded, loaded.roles
        self.frame = loaded.roles.source.frame
        self.data, places = loaded.administered
        self.rows = np.where(places < 0, -1, loaded.rows[places])
        if self.roles.wide:
            own_row = first_rows(self.roles.person.codes)[self.data.person]
            self.rows = np.where(places < 0, own_row, self.rows)
        # Raw answers all become scores, as no wrong answer can be made up.
        self.keyed = loaded.layout.key is not None

    def __call__(self, completed: Dataset) -> pd.DataFrame:
        if not self.roles.wide:
            return self._long(completed.score)
        columns = dict(self.frame.items())
        for name, responses in zip(self.roles.item_names, self._by_item, strict=True):
            column = self.frame[name]
            columns[name] = self._filled(column, self.rows[responses], responses, completed.score)
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def _by_item(self) -> list[np.ndarray]:
        ends = np.cumsum(np.bincount(self.data.item, minlength=self.data.n_items))
        return np.split(np.argsort(self.data.item, kind="stable"), ends[:-1])

    def _long(self, scores: np.ndarray) -> pd.DataFrame:
        frame, rows = self._with_absent_pairs
        name = str(self.roles.score_column)
        return frame.assign(**{name: self._filled(frame[name], rows, np.arange(len(rows)), scores)})

    @cached_property
    def _with_absent_pairs(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The table with a row added for each absent pair, and the row of each response."""
        roles, n, absent = self.roles, len(self.frame), np.flatnonzero(self.rows < 0)
        if not len(absent) or roles.item is None:
            return self.frame, self.rows
        origin = dict.fromkeys(self.frame, np.full(len(absent), -1))
        for owner, index, ids in (
            (roles.item, self.data.item, [str(roles.item_column)]),
            (roles.person.codes, self.data.person, roles.person_columns),
        ):
            names = [*ids, *self.loaded.constant_within(owner)]
            origin |= dict.fromkeys(names, first_rows(owner)[index[absent]])
        name, rows = str(roles.score_column), self.rows.copy()
        origin[name] = np.zeros(len(absent), dtype=np.intp)  # keeps the type; filled below
        rows[absent] = n + np.arange(len(absent))
        columns = {
            name: self.frame[name].array.take(np.append(np.arange(n), more), allow_fill=True)
            for name, more in origin.items()
        }
        return pd.DataFrame(columns), rows

    def _filled(
        self, column: pd.Series, rows: np.ndarray, responses: np.ndarray, scores: np.ndarray
    ) -> pd.Series:
        """`column` with a new cell for each of its `responses` that was a gap."""
        before, after = self.data.score[responses], scores[responses]
        new = (after >= 0) if self.keyed else (before < 0) & (after >= 0)
        if not new.any():
            return column
        spelled = [
            self._spelling(score, column, rows, before) for score in range(after[new].max() + 1)
        ]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if self.keyed and column.dtype.kind not in "iuf":
            column, spelled = column.astype("str"), list(map(str, spelled))
        cells = pd.concat([column, pd.Series(spelled, dtype=column.dtype)], ignore_index=True)
        origin = np.arange(len(column))
        origin[rows[new]] = len(column) + after[new].astype(np.intp)
        return cells.take(origin).set_axis(column.index)

    def _spelling(
        self, score: int, column: pd.Series, rows: np.ndarray, scores: np.ndarray
    ) -> object:
        """How this column writes a score, or else how another does."""
        if self.keyed:
            return score
        if len(examples := rows[scores == score]):
            return column.iloc[examples[0]]
        if len(elsewhere := np.flatnonzero(self.data.score == score)):
            name = self.roles.score_column or self.roles.item_names[self.data.item[elsewhere[0]]]
            cell = self.frame[name].iloc[self.rows[elsewhere[0]]]
            if column.dtype.kind not in "iufb" or not isinstance(cell, str):
                return cell
        if any(
            canonical(str(column.iloc[rows[k]])) != str(scores[k]) for k in scores.argsort()[-1:]
        ):
            raise InputError(f"No score in the file is {score}, so its spelling is unknown.")
        return score
