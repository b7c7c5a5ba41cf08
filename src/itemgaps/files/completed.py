"""Completed scores, put back into the shape and the spelling of the user's table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, Dataset
from itemgaps.data.grouped import blocks, rows_by_group
from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, first_rows, is_number, text_of
from itemgaps.files.codes import KINDS
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.lazy import Edit, LazyColumn, LazyTable, Versions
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
        self.columns = self.roles.source.columns.drop(set_aside)
        self.data = loaded.with_gaps()
        self.rescored = loaded.from_answers
        self.scores = [str(score) for score in range(self.data.top_scores.max() + 1)]

    def versions(self, completed: Sequence[Dataset]) -> Versions:
        """The table of each of the data sets, in which the same gaps are filled."""
        data, (columns, rows) = self.data, self._with_absent_pairs()
        table, edits, changed = LazyTable.of(columns), {}, {}
        responses = np.arange(len(data.score), dtype=np.int32) if self.rescored else data.gaps
        by_column = {str(self.roles.score_column): responses}
        if self.roles.wide:
            by_item = (responses[own] for own in rows_by_group(data.item[responses], data.n_items))
            by_column = dict(zip(self.roles.item_names, by_item, strict=True))
        for name, own in by_column.items():
            if len(new := own[completed[0].score[own] >= 0]):
                changed[name] = partial(self._before, table.columns[name], rows[own])
                new = new[np.argsort(rows[new], kind="stable")]
                values = np.array([one.score[new] for one in completed], dtype=np.int16)
                values += data.lowest_values[data.item[new]]
                numeric = table.columns[name](slice(1)).dtype.kind in "iuf"
                edits[name] = self._edit(name, rows[new], values, numeric)
        return Versions(table.assign(changed), edits)

    @property
    def like(self) -> Source:
        """The source with the columns and the labels of the completed tables."""
        source = self.roles.source.with_columns(self.columns)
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
        rows, absent = self.loaded.rows[places], places < 0
        own_row = first_rows(self.roles.person.codes)[self.data.person[absent]]
        rows[absent] = own_row if self.roles.wide else -1
        return rows

    def _with_absent_pairs(self) -> tuple[Columns, np.ndarray]:
        """The table with a row added for each absent pair, and the row of each response."""
        roles, n, absent = self.roles, len(self.columns), np.flatnonzero(self.rows < 0)
        if not len(absent):
            return self.columns, self.rows
        origin = dict.fromkeys(self.columns.names, np.full(len(absent), -1))
        for owner, index, ids in (
            (roles.item.codes, self.data.item, [str(roles.item_column)]),
            (roles.person.codes, self.data.person, roles.person_columns),
        ):
            names = [*ids, *roles.constant_within(owner)]
            origin |= dict.fromkeys(names, first_rows(owner)[index[absent]])
        name, rows = str(roles.score_column), self.rows.copy()
        origin[name] = np.zeros(len(absent), dtype=np.intp)  # keeps the type; filled later
        rows[absent] = n + np.arange(len(absent))
        columns = {
            name: roles.source.column(name).array.take(
                np.append(np.arange(n), more), allow_fill=True
            )
            for name, more in origin.items()
        }
        return Columns.of(pd.DataFrame(columns, copy=False)), rows

    def _before(self, column: LazyColumn, responses: np.ndarray, block: slice) -> pd.Series:
        """The old cells in a type that can take the new ones. `responses` are the rows of those."""
        cells = column(block)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        if not self.rescored:
            return cells
        # A code that stays, such as 0 for not administered, must not pass for a score.
        clashes = [cell for cell in cells.unique() if canonical(text_of(cell)) in self.scores]
        others = ~np.isin((block.start or 0) + np.arange(len(cells)), responses)
        cells = cells.mask(cells.isin(clashes) & others)
        return cells if cells.dtype.kind in "iuf" else cells.astype("str")

    def _edit(self, name: str, rows: np.ndarray, values: np.ndarray, numeric: bool) -> Edit:
        lowest = int(values.min())
        occurs = np.zeros(int(values.max()) - lowest + 1, dtype=bool)
        occurs[values - lowest] = True
        distinct = (lowest + np.flatnonzero(occurs)).tolist()
        cells: Sequence[object]
        if self.rescored:
            cells = distinct if numeric else list(map(str, distinct))
        else:
            cells = [self._spelling(value, name) for value in distinct]
        return Edit(rows, cells, (occurs.cumsum() - 1).astype(np.uint8)[values - lowest])

    @cached_property
    def _examples(self) -> dict[str, dict[int, int]]:
        """For each column of scores, the first response that has each value."""
        data, width = self.data, len(self.scores) - NOT_REACHED
        first = np.full(data.n_items * width, -1)
        for block in reversed(blocks(len(data.score))):
            cells = data.item[block] * np.intp(width) + (data.score[block] - np.intp(NOT_REACHED))
            first[cells[::-1]] = np.arange(block.start, block.stop)[::-1]
        responses = np.sort(first[first >= 0])
        responses = responses[data.score[responses] >= 0]
        found: dict[str, dict[int, int]] = defaultdict(dict)
        lowest = data.lowest_values.tolist()
        for response, item in zip(responses.tolist(), data.item[responses].tolist(), strict=True):
            name = self.roles.score_column or self.roles.item_names[item]
            found[name].setdefault(int(data.score[response]) + lowest[item], response)
        return dict(found)

    def _cell(self, name: str, response: int) -> object:
        row = int(self.rows[response])
        return self.columns.series(self.columns.place[name], slice(row, row + 1)).iloc[0]

    def _spelling(self, value: int, name: str) -> object:
        """How this column writes a score or rating, or else how another does."""
        own = self._examples.get(name, {})
        if value in own:
            return self._cell(name, own[value])
        numeric = self.roles.source.head(name, 1).dtype.kind in "iufb"
        elsewhere = [(at[value], other) for other, at in self._examples.items() if value in at]
        if elsewhere:
            response, other = min(elsewhere)
            cell = self._cell(other, response)
            if not (numeric and isinstance(cell, str)):
                return cell
        if not own or canonical(str(cell := self._cell(name, own[max(own)]))) != str(max(own)):
            return self._declared(value, numeric)
        return str(value) if isinstance(cell, str) else value

    def _declared(self, score: int, numeric: bool) -> object:
        """A score that nobody has, as the user has listed it."""
        values = [entry for entry in listed(self.loaded.layout.scores) if "=" not in entry]
        if score not in range(len(values)) or (numeric and not is_number(values[score])):
            raise InputError(f"No score in the file is {score}, so its spelling is unknown.")
        return pd.to_numeric(canonical(values[score])) if numeric else values[score]
