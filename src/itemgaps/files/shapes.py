"""The persons, items and cells of a wide or a long table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor, numbered
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError, unknown
from itemgaps.files import roles
from itemgaps.files.cells import combine, first_rows, level_counts, recoded
from itemgaps.files.codes import EMPTY
from itemgaps.files.formats.read import Source
from itemgaps.files.scores import Scoring
from itemgaps.wording import counted, some


@dataclass(frozen=True)
class Needs:
    """What a command reads: `columns` are never items, and the rest comes from its formula."""

    columns: Sequence[str] = ()
    response: str | None = None
    groups: Sequence[Sequence[str]] = ()

    @property
    def grouping(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.groups for name in term))


@dataclass(frozen=True, eq=False)
class Shape:
    """The roles of a table's columns, and the person and (if long) the item of each row.

    `nested` says that the person's id was completed from the formula, which names its parts.
    """

    source: Source
    person_columns: list[str]
    person: Factor
    item_names: Sequence[str] = ()
    item_column: str | None = None
    score_column: str | None = None
    item: np.ndarray | None = None
    repeats: np.ndarray | None = None
    nested: bool = False

    @property
    def wide(self) -> bool:
        return self.score_column is None

    @property
    def other_columns(self) -> list[str]:
        items = self.item_names if self.wide else (self.item_column, self.score_column)
        taken = {*self.person_columns, *items}
        return [name for name in self.source.names if name not in taken]

    @cached_property
    def duplicates(self) -> int:
        """The rows that repeat a person (if wide), or a person and item."""
        return len(self.person) - roles.count_pairs(self.person, _items(self))

    def scores(self, scoring: Scoring) -> np.ndarray:
        """The score or gap in each cell: rows x items if wide, and one a row if long."""
        return self._wide_scores(scoring) if self.wide else self._long_scores(scoring)

    def _wide_scores(self, scoring: Scoring) -> np.ndarray:
        source = self.source
        cells = {name: source.small.get(name) or source.cells(name) for name in self.item_names}
        counts = {name: level_counts(column) for name, column in cells.items()}
        scores = np.empty((len(cells), len(self.person)), dtype=np.int8)
        for row, (name, meanings) in zip(scores, scoring.meanings(counts).items(), strict=True):
            of_text: dict[str | None, int] = dict(zip(counts[name], meanings, strict=True))
            of_level = [of_text.get(text, EMPTY) for text in (*cells[name].levels, None)]
            row[:] = recoded(cells[name].codes, np.array(of_level, dtype=np.int8))
        return scores.T

    def _long_scores(self, scoring: Scoring) -> np.ndarray:
        assert self.item is not None and self.score_column is not None
        cells = self.source.cells(self.score_column)
        if scoring.key is None and not scoring.partial_credit:
            with suppress(InputError):  # item by item, the values may be right, or can be located
                [meaning] = scoring.meanings({"": level_counts(cells)}, self.score_column).values()
                return np.array([*meaning, EMPTY], dtype=np.int8)[cells.codes]
        texts = ("", *cells.levels)
        kinds, keys = pd.factorize(self.item.astype(np.int64) * len(texts) + cells.codes + 1)
        order = np.argsort(keys)
        counts: dict[str, dict[str, int]] = {}
        for key, n in zip(keys[order].tolist(), np.bincount(kinds)[order].tolist(), strict=True):
            counts.setdefault(self.item_names[key // len(texts)], {})[texts[key % len(texts)]] = n
        meanings = np.empty(len(keys), dtype=np.int8)
        meanings[order] = [
            m for ms in scoring.meanings(counts, self.score_column).values() for m in ms
        ]
        return meanings[kinds]


def find_shape(
    source: Source, layout: Layout, needs: Needs, key: Mapping[str, str] | None
) -> Shape:
    """Give each row its person and item. Rows without an id are left out, and counted."""
    long = _is_long(source, layout, needs)
    shape = _long(source, layout, needs) if long else _wide(source, layout, needs, key)
    nameless = shape.person.codes < 0
    if shape.item is not None:
        nameless = nameless | (shape.item < 0)
    if nameless.any():
        reason = "without a person or item id" if long else "without a person id"
        return find_shape(source.without(nameless, reason), layout, needs, key)
    if shape.duplicates:
        shape = _nested_by_formula(shape, needs)
    if not shape.duplicates:
        _check_schools(shape, layout, needs)
        return shape
    if layout.duplicates is None:
        raise _duplicates(shape)
    repeats = pd.Index(_keys(shape)).duplicated("last" if layout.duplicates == "last" else "first")
    if layout.duplicates == "keep":
        return replace(shape, repeats=repeats)
    return find_shape(source.without(repeats, "a duplicate"), layout, needs, key)


def _is_long(source: Source, layout: Layout, needs: Needs) -> bool:
    if layout.items is not None:
        return False
    if layout.item or layout.score or roles.named(roles.ITEM, source.names):
        return True
    if needs.response not in source.names:
        return False
    # A wide file's total may have the name that the formula gives the score.
    plain = layout.key is None and layout.scores is None
    return not (plain and roles.is_a_total(source, needs.response))


def _person(source: Source, names: list[str]) -> Factor:
    return combine([source.cells(name) for name in names]) if names else numbered(len(source.frame))


def _wide(source: Source, layout: Layout, needs: Needs, key: Mapping[str, str] | None) -> Shape:
    person = select_columns(layout.person, source.names)
    items = select_columns(layout.items, source.names)
    if key and not items:
        items = sorted(select_columns(list(key), source.names), key=source.names.index)
    if not person:
        fixed = set(needs.columns).difference(
            needs.grouping, roles.named(roles.PERSON, source.names)
        )
        person = list(filter(None, [roles.wide_person(source, needs.grouping, {*items, *fixed})]))
    taken = {*person, *needs.columns, layout.booklet or "", needs.response or ""}
    if both := [name for name in items if name in taken]:
        raise InputError(f"{some(both)} cannot be an item and also an id or a covariate.")
    try:
        items = items or roles.wide_items(source, taken)
    except InputError as error:
        if needs.response is None or needs.response in source.names:
            raise
        raise InputError(f"{unknown('column', needs.response, source.names)} {error}") from None
    return Shape(source, person, _person(source, person), items)


def _long(source: Source, layout: Layout, needs: Needs) -> Shape:
    score = layout.score or needs.response
    taken = [name for name in (layout.item, score) if name]
    names = select_columns(layout.person, source.names)
    names = names or list(filter(None, [roles.long_person(source, needs.grouping, taken)]))
    if not names and needs.response is None:
        raise InputError(f"Name the person id with --person; it is one of {some(source.names)}.")
    person = _person(source, names)
    item = layout.item or roles.long_item(
        source, person, needs.columns, needs.grouping, [*taken, *names]
    )
    if item is None and needs.response is None:
        raise InputError(f"Name the item id with --item; it is one of {some(source.names)}.")
    score = score or roles.long_score(source, [*names, str(item)], layout.key is not None)
    if len({*names, item, score}) < len(names) + 2:
        raise InputError("The person, the item and the score must be different columns.")
    source.column(score)
    if item:
        items = source.cells(item)
    else:  # a person's rows count as items
        codes = pd.Series(person.codes).groupby(person.codes).cumcount().to_numpy()
        items = Factor(codes, numbered(codes.max() + 1).levels)
    return Shape(source, names, person, items.levels, item, score, items.codes)


def _items(shape: Shape) -> Factor:
    if shape.item is None:
        return Factor(np.zeros(len(shape.person), dtype=np.intp), ("",))
    return Factor(shape.item, tuple(shape.item_names))


def _keys(shape: Shape) -> np.ndarray:
    items = _items(shape)
    return shape.person.codes.astype(np.int64) * len(items.levels) + items.codes


def _within(shape: Shape, outer: Sequence[str]) -> Shape:
    names = list(dict.fromkeys([*outer, *shape.person_columns]))
    return replace(shape, person_columns=names, person=_person(shape.source, names))


def _nested_by_formula(shape: Shape, needs: Needs) -> Shape:
    """Complete the person's id from a term such as (1|school/student), if that tells all apart."""
    for term in needs.groups:
        if set(shape.person_columns) < set(term) <= set(shape.source.names) - {shape.item_column}:
            nested = _within(shape, term)
            if nested.person.codes.min() >= 0 and not nested.duplicates:
                return replace(nested, nested=True)
    return shape


def _restart_fix(shape: Shape, school: str) -> str:
    columns = ",".join([school, *shape.person_columns])
    return f"If ids restart in each {school}, use --person {columns}."


def _duplicates(shape: Shape) -> InputError:
    row = int(pd.Index(_keys(shape)).duplicated().argmax())
    what = f"Person {shape.person.levels[shape.person.codes[row]]!r} has more than one row"
    what += "" if shape.item is None else f" for item {shape.item_names[shape.item[row]]!r}"
    others = shape.other_columns
    many = 4 * shape.duplicates > len(shape.person)  # any column may tell a few apart by chance
    candidates = dict.fromkeys([*roles.named(roles.SCHOOL, others), *others[: 20 * many]])
    few = (n for n in candidates if 2 * len(shape.source.cells(n).levels) <= len(shape.person))
    school = next((name for name in few if not _within(shape, [name]).duplicates), None)
    fix = _restart_fix(shape, school) if school else "If ids restart, use --person SCHOOL,STUDENT."
    return InputError(
        f"{what} ({counted(shape.duplicates, 'duplicate row')} in all). {fix} If these are "
        "repeated attempts, use --duplicates keep, first or last."
    )


def _check_schools(shape: Shape, layout: Layout, needs: Needs) -> None:
    """In a sparse file, ids that restart in each school need not give duplicate pairs."""
    if shape.wide or layout.person or len(shape.person_columns) != 1:
        return
    for school in roles.named(roles.SCHOOL, shape.other_columns):
        codes, person = shape.source.cells(school).codes, shape.person.codes
        moved = (codes != codes[first_rows(person)][person]) & (codes >= 0)
        nested = any({school, *shape.person_columns} <= set(term) for term in needs.groups)
        if not nested and 2 * len(np.unique(person[moved])) > len(shape.person.levels):
            raise InputError(
                f"Most ids in {shape.person_columns[0]!r} occur with more than one {school}. "
                f"{_restart_fix(shape, school)} If the persons did move, use --person "
                f"{shape.person_columns[0]}."
            )
