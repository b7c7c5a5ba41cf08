"""Completed scores, put back into the shape and the spelling of the user's table."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import rows_by_group
from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, first_rows, is_number, text_of
from itemgaps.files.codes import KINDS
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.labels import gap_of_label
from itemgaps.files.loaded import Loaded


class Completer:
    """Fills the table's gaps with the scores of a completed copy of `loaded.with_gaps()`.

    Raw answers all become scores, as no wrong answer can be made up. The columns that were set
    aside from the items are dropped: they would contradict the completed ones, and pass for items.
    """

    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.roles = loaded, loaded.roles
        set_aside = [name for names in self.roles.set_aside.values() for name in names]
        self.frame = self.roles.source.frame.drop(columns=set_aside)
        self.data = loaded.with_gaps()
        self._spelled: dict[tuple[object, int], object] = {}
        self.rescored = loaded.from_answers
        self.scores = [str(score) for score in range(self.data.top_scores.max() + 1)]

    def __call__(self, completed: Dataset) -> pd.DataFrame:
        if not self.roles.wide:
            return self._long(completed.score)
        columns = dict(self.frame.items())
        for name, responses in zip(self.roles.item_names, self._by_item, strict=True):
            column = self.frame[name]
            columns[name] = self._filled(column, self.rows[responses], responses, completed.score)
        return pd.DataFrame(columns, copy=False)

    @property
    def like(self) -> Source:
        """The source with the columns and the labels of the completed tables."""
        source = self.roles.source.with_columns(self.frame)
        if not self.rescored:
            return source
        labels, missing = dict(source.labels), dict(source.user_missing)
        tops = self.data.top_scores if self.roles.wide else [len(self.scores) - 1]
        names = self.roles.item_columns or [str(self.roles.score_column)]
        for name, top in zip(names, tops, strict=True):
            if name in labels:
                words = ["Incorrect", *["Partially correct"] * (top - 1), "Correct"]
                gaps = {v: text for v, text in labels[name].items() if gap_of_label(text)}
                labels[name] = gaps | dict(zip(self.scores, words, strict=False))
            if not missing.get(name, frozenset()).isdisjoint(self.scores):
                del missing[name]
        ranges = {name: spans for name, spans in source.missing_ranges.items() if name in missing}
        return replace(source, labels=labels, user_missing=missing, missing_ranges=ranges)

    @property
    def layout(self) -> Layout:
        """How the completed tables are laid out."""
        roles, layout = self.roles, self.loaded.layout
        layout = replace(layout, person=roles.person_columns, key=None, full_credit=False)
        if roles.wide:
            layout = replace(layout, items=list(roles.item_names))
        else:
            layout = replace(layout, item=roles.item_column, score=roles.score_column)
        if not self.rescored:
            return layout
        codes: dict[str, Any] = {
            kind: [code for code in listed(getattr(layout, kind)) if code not in self.scores]
            for kind in KINDS
        }
        return replace(layout, scores=self.scores, **codes)

    @property
    def notes(self) -> list[str]:
        rescored = "The completed tables hold scores in place of the raw answers."
        dropped = f"They lack the columns that are no items: {', '.join(self.roles.set_aside)}."
        return [rescored] * self.rescored + [dropped] * bool(self.roles.set_aside)

    @cached_property
    def rows(self) -> np.ndarray:
        """The table's row for each response; -1 for a pair that a long table lacks."""
        _, places = self.loaded.administered
        if self.roles.wide:
            own_row = first_rows(self.roles.person.codes)[self.data.person]
            return np.where(places < 0, own_row, self.loaded.rows[places])
        return np.where(places < 0, -1, self.loaded.rows[places])

    @cached_property
    def _by_item(self) -> list[np.ndarray]:
        return rows_by_group(self.data.item, self.data.n_items)

    def _long(self, scores: np.ndarray) -> pd.DataFrame:
        frame, rows = self._with_absent_pairs
        name = str(self.roles.score_column)
        return frame.assign(**{name: self._filled(frame[name], rows, np.arange(len(rows)), scores)})

    @cached_property
    def _with_absent_pairs(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The table with a row added for each absent pair, and the row of each response."""
        roles, n, absent = self.roles, len(self.frame), np.flatnonzero(self.rows < 0)
        if not len(absent):
            return self.frame, self.rows
        origin = dict.fromkeys(self.frame, np.full(len(absent), -1))
        for owner, index, ids in (
            (roles.item.codes, self.data.item, [str(roles.item_column)]),
            (roles.person.codes, self.data.person, roles.person_columns),
        ):
            names = [*ids, *roles.constant_within(owner)]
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
        new = (after >= 0) if self.rescored else (before < 0) & (after >= 0)
        if not new.any():
            return column
        values, place = np.unique((after + self._lowest[responses])[new], return_inverse=True)
        for value in values.tolist():
            if (column.name, value) not in self._spelled:
                self._spelled[column.name, value] = self._spelling(value, column, responses)
        spelled = [self._spelled[column.name, value] for value in values.tolist()]
        if not self.rescored and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
            numbers = column.to_numpy(copy=True)  # several times quicker than the general way
            numbers[rows[new]] = np.array(spelled)[place]
            return pd.Series(numbers, column.index, copy=False)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if self.rescored:
            # A code that stays, such as 0 for not administered, must not pass for a score.
            clashes = [cell for cell in column.unique() if canonical(text_of(cell)) in self.scores]
            column = column.mask(column.isin(clashes) & ~np.isin(np.arange(len(column)), rows))
        if self.rescored and column.dtype.kind not in "iuf":
            column, spelled = column.astype("str"), list(map(str, spelled))
        cells = pd.concat([column, pd.Series(spelled, dtype=column.dtype)], ignore_index=True)
        origin = np.arange(len(column))
        origin[rows[new]] = len(column) + place
        return cells.take(origin).set_axis(column.index)

    @cached_property
    def _lowest(self) -> np.ndarray:
        return self.data.lowest_values[self.data.item]

    def _spelling(self, value: int, column: pd.Series, responses: np.ndarray) -> object:
        """How this column writes a score or rating, or else how another does."""
        if self.rescored:
            return value
        if len(examples := self._holding(value, responses)):
            return column.iloc[self.rows[examples[0]]]
        numeric = column.dtype.kind in "iufb"
        if len(elsewhere := self._holding(value, np.arange(len(self.rows)))):
            name = self.roles.score_column or self.roles.item_names[self.data.item[elsewhere[0]]]
            cell = self.frame[name].iloc[self.rows[elsewhere[0]]]
            if not (numeric and isinstance(cell, str)):
                return cell
        example = responses[self.data.score[responses].argmax()]
        cell = column.iloc[self.rows[example]]
        if canonical(str(cell)) != str(self.data.score[example] + self._lowest[example]):
            return self._declared(value, numeric)
        return str(value) if isinstance(cell, str) else value

    def _holding(self, value: int, responses: np.ndarray) -> np.ndarray:
        scores = self.data.score[responses]
        return responses[(scores >= 0) & (scores + self._lowest[responses] == value)]

    def _declared(self, score: int, numeric: bool) -> object:
        """A score that nobody has, as the user has listed it."""
        values = [entry for entry in listed(self.loaded.layout.scores) if "=" not in entry]
        if score not in range(len(values)) or (numeric and not is_number(values[score])):
            raise InputError(f"No score in the file is {score}, so its spelling is unknown.")
        return pd.to_numeric(canonical(values[score])) if numeric else values[score]
