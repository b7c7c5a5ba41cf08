"""A user's data once read: the Dataset, its gaps, and the record of the reading."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, Dataset
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files import roles
from itemgaps.files.cells import first_rows
from itemgaps.files.covariates import Covariate
from itemgaps.files.gaps import Gaps, with_tails_not_reached
from itemgaps.files.reading import Reading
from itemgaps.files.shapes import Shape
from itemgaps.files.side_tables import Joined
from itemgaps.wording import counted, some


@dataclass(frozen=True, eq=False)
class Loaded:
    """`rows` gives the table's row for each of `gaps.recorded`. `inputs` are the files read."""

    shape: Shape
    layout: Layout
    gaps: Gaps
    rows: np.ndarray
    covariates: Mapping[str, Covariate]
    joined: Mapping[str, Joined]
    inputs: tuple[Path, ...]

    @cached_property
    def data(self) -> Dataset:
        """The scores and the coded gaps: enough for an analysis that skips gaps."""
        if self.layout.trailing_not_reached:
            return self.with_gaps()
        recorded = self.gaps.recorded
        kept = recorded.score >= NOT_REACHED
        return recorded if kept.all() else recorded.select(kept)

    def with_gaps(self) -> Dataset:
        """Every administered response, with the empty cells and absent pairs that were omitted."""
        return self.administered[0]

    @cached_property
    def administered(self) -> tuple[Dataset, np.ndarray]:
        """`with_gaps()`, and the place of each response in `gaps.recorded` (-1 if absent)."""
        if self.undeclared_design:
            raise InputError(self._design_question())
        data, places = self.gaps.administered()
        if self.layout.trailing_not_reached:
            data = data.with_scores(with_tails_not_reached(data))
        return data, places

    @cached_property
    def undeclared_design(self) -> bool:
        """Whether the empty cells follow a design of which the user has said nothing."""
        if self.layout.booklet or self.layout.empty or not self.gaps.absent_omitted:
            return False
        if not self._by_item["empty"].any():
            return False
        names = roles.named(roles.BOOKLET, self.shape.other_columns)
        return self.gaps.follow_a_design() or any(map(self._leaves_items_out, names))

    def _leaves_items_out(self, booklet: str) -> bool:
        codes = self.shape.source.cells(booklet).codes[first_rows(self.shape.person.codes)]
        return self.gaps.follow_booklets(codes + 1)

    def _design_question(self) -> str:
        booklet = (roles.named(roles.BOOKLET, self.shape.other_columns) or ["COLUMN"])[0]
        return (
            "The gaps follow a booklet design, so none is imputed or scored wrong until you say "
            f"which they are: --booklet {booklet}, --empty not-administered or --empty omitted."
        )

    @cached_property
    def _by_item(self) -> dict[str, np.ndarray]:
        return self.gaps.counts("item")

    def counts(self, by: str) -> dict[str, np.ndarray]:
        """The scores and the gaps of each kind, by "person" or "item"."""
        counts = dict(self._by_item if by == "item" else self.gaps.counts(by))
        empty = counts.pop("empty")
        if self.layout.trailing_not_reached:
            data = self.with_gaps()
            index = getattr(data, by)[data.score == NOT_REACHED]
            tails = np.bincount(index, minlength=len(empty))
            counts["omitted"] = counts["omitted"] + counts["not_reached"] - tails
            counts["not_reached"] = tails
        elif self.undeclared_design:
            counts |= {"omitted": counts["omitted"] - empty, "undeclared": empty}
        return counts

    @cached_property
    def reading(self) -> Reading:
        shape, data = self.shape, self.gaps.recorded
        return Reading(
            shape="wide" if shape.wide else "long",
            n_persons=data.n_persons,
            n_items=data.n_items,
            person=shape.person_columns,
            item=shape.item_column,
            score=shape.score_column,
            items=list(shape.item_names),
            other_columns=shape.other_columns,
            responses={kind: int(n.sum()) for kind, n in self.counts("item").items()},
            empty_cells=self._empty_cells(),
            undeclared_design=self.undeclared_design,
            covariate_gaps={n: c.gap_counts() for n, c in self.covariates.items() if c.gaps.any()},
            rows_left_out=shape.source.left_out,
            notes=self._notes(),
        )

    def _empty_cells(self) -> str:
        cells = "Empty cells" if self.shape.wide else "Empty scores and absent pairs"
        if self.undeclared_design:
            return self._design_question()
        if self.layout.empty == "not-administered":
            return f"{cells} were taken as not administered."
        if self.layout.booklet:
            return f"{cells} were taken as omitted if the person's booklet has the item."
        if self._by_item["empty"].any():
            return f"{cells} were taken as omitted; if not, say --empty not-administered."
        return ""

    def _notes(self) -> list[str]:
        shape, data = self.shape, self.gaps.recorded
        notes = [*shape.source.notes, *(n for table in self.joined.values() for n in table.notes)]
        notes += [note for covariate in self.covariates.values() for note in covariate.notes]
        if self.layout.trailing_not_reached:
            notes.append("Gaps after a person's last answer, in the file's order, are not reached.")
        if shape.repeats is not None:
            notes.append(f"Kept {counted(int(shape.repeats.sum()), 'duplicate row')}.")
        answers = np.bincount(data.person[data.observed], minlength=data.n_persons)
        for noun, ids, counts in (
            ("person", shape.person.levels, answers),
            ("item", shape.item_names, self._by_item["observed"]),
        ):
            if silent := [ids[k] for k in np.flatnonzero(counts == 0).tolist()]:
                notes.append(f"No answers: {counted(len(silent), noun)} ({some(silent, 5)}).")
        return notes

    def person_frame(self) -> pd.DataFrame:
        """A row for each person, with the file's own id and background columns."""
        shape = self.shape
        own = {*shape.person_columns, *self.constant_within(shape.person.codes)}
        frame = shape.source.frame[[name for name in shape.source.names if name in own]]
        frame = frame.iloc[first_rows(shape.person.codes)].reset_index(drop=True)
        if not shape.person_columns:
            frame.insert(0, next(iter(self.gaps.recorded.persons)), shape.person.levels)
        if table := self.joined.get("person"):
            more = table.source.frame[[name for name in table.names if name not in frame]]
            more = more.reset_index(drop=True).reindex(table.rows).reset_index(drop=True)
            frame = pd.concat([frame, more], axis=1)
        return frame

    def constant_within(self, owner: np.ndarray) -> list[str]:
        """The table's other columns that have one value for each person, or each item."""
        first = first_rows(owner)
        if len(first) == len(owner):
            return self.shape.other_columns
        codes = {name: self.shape.source.cells(name).codes for name in self.shape.other_columns}
        return [name for name, c in codes.items() if np.array_equal(c[first][owner], c)]
