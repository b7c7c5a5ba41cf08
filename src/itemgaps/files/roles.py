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
from itemgaps.files import guess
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
class Roles:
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
        return len(self.person) - guess.count_pairs(self.person, _items(self))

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


def find_roles(
    source: Source, layout: Layout, needs: Needs, key: Mapping[str, str] | None
) -> Roles:
    """Give each row its person and item. Rows without an id are left out, and counted."""
    long = _is_long(source, layout, needs)
    roles = _long(source, layout, needs) if long else _wide(source, layout, needs, key)
    nameless = roles.person.codes < 0
    if roles.item is not None:
        nameless = nameless | (roles.item < 0)
    if nameless.any():
        reason = "without a person or item id" if long else "without a person id"
        return find_roles(source.without(nameless, reason), layout, needs, key)
    if roles.duplicates:
        roles = _nested_by_formula(roles, needs)
    if not roles.duplicates:
        _check_schools(roles, layout, needs)
        return roles
    if layout.duplicates is None:
        raise _duplicates(roles)
    repeats = pd.Index(_keys(roles)).duplicated("last" if layout.duplicates == "last" else "first")
    if layout.duplicates == "keep":
        return replace(roles, repeats=repeats)
    return find_roles(source.without(repeats, "a duplicate"), layout, needs, key)


def _is_long(source: Source, layout: Layout, needs: Needs) -> bool:
    if layout.items is not None:
        return False
    if layout.item or layout.score or guess.named(guess.ITEM, source.names):
        return True
    if needs.response not in source.names:
        return False
    # A wide file's total may have the name that the formula gives the score.
    plain = layout.key is None and layout.scores is None
    return not (plain and guess.is_a_total(source, needs.response))


def _person(source: Source, names: list[str]) -> Factor:
    return combine([source.cells(name) for name in names]) if names else numbered(len(source.frame))


def _wide(source: Source, layout: Layout, needs: Needs, key: Mapping[str, str] | None) -> Roles:
    person = select_columns(layout.person, source.names)
    items = select_columns(layout.items, source.names)
    if key and not items:
        items = sorted(select_columns(list(key), source.names), key=source.names.index)
    if not person:
        fixed = set(needs.columns).difference(
            needs.grouping, guess.named(guess.PERSON, source.names)
        )
        person = list(filter(None, [guess.wide_person(source, needs.grouping, {*items, *fixed})]))
    taken = {*person, *needs.columns, layout.booklet or "", needs.response or ""}
    if both := [name for name in items if name in taken]:
        raise InputError(f"{some(both)} cannot be an item and also an id or a covariate.")
    try:
        items = items or guess.wide_items(source, taken)
    except InputError as error:
        if needs.response is None or needs.response in source.names:
            raise
        raise InputError(f"{unknown('column', needs.response, source.names)} {error}") from None
    return Roles(source, person, _person(source, person), items)


def _long(source: Source, layout: Layout, needs: Needs) -> Roles:
    score = layout.score or needs.response
    taken = [name for name in (layout.item, score) if name]
    names = select_columns(layout.person, source.names)
    names = names or list(filter(None, [guess.long_person(source, needs.grouping, taken)]))
    if not names and needs.response is None:
        raise InputError(f"Name the person id with --person; it is one of {some(source.names)}.")
    person = _person(source, names)
    item = layout.item or guess.long_item(
        source, person, needs.columns, needs.grouping, [*taken, *names]
    )
    if item is None and needs.response is None:
        raise InputError(f"Name the item id with --item; it is one of {some(source.names)}.")
    score = score or guess.long_score(source, [*names, str(item)], layout.key is not None)
    if len({*names, item, score}) < len(names) + 2:
        raise InputError("The person, the item and the score must be different columns.")
    source.column(score)
    if item:
        items = source.cells(item)
    else:  # a person's rows count as items
        codes = pd.Series(person.codes).groupby(person.codes).cumcount().to_numpy()
        items = Factor(codes, numbered(codes.max() + 1).levels)
    return Roles(source, names, person, items.levels, item, score, items.codes)


def _items(roles: Roles) -> Factor:
    if roles.item is None:
        return Factor(np.zeros(len(roles.person), dtype=np.intp), ("",))
    return Factor(roles.item, tuple(roles.item_names))


def _keys(roles: Roles) -> np.ndarray:
    items = _items(roles)
    return roles.person.codes.astype(np.int64) * len(items.levels) + items.codes


def _within(roles: Roles, outer: Sequence[str]) -> Roles:
    names = list(dict.fromkeys([*outer, *roles.person_columns]))
    return replace(roles, person_columns=names, person=_person(roles.source, names))


def _nested_by_formula(roles: Roles, needs: Needs) -> Roles:
    """Complete the person's id from a term such as (1|school/student), if that tells all apart."""
    for term in needs.groups:
        if set(roles.person_columns) < set(term) <= set(roles.source.names) - {roles.item_column}:
            nested = _within(roles, term)
            if nested.person.codes.min() >= 0 and not nested.duplicates:
                return replace(nested, nested=True)
    return roles


def _restart_fix(roles: Roles, school: str) -> str:
    columns = ",".join([school, *roles.person_columns])
    return f"If ids restart in each {school}, use --person {columns}."


def _duplicates(roles: Roles) -> InputError:
    row = int(pd.Index(_keys(roles)).duplicated().argmax())
    what = f"Person {roles.person.levels[roles.person.codes[row]]!r} has more than one row"
    what += "" if roles.item is None else f" for item {roles.item_names[roles.item[row]]!r}"
    others = roles.other_columns
    many = 4 * roles.duplicates > len(roles.person)  # any column may tell a few apart by chance
    candidates = dict.fromkeys([*guess.named(guess.SCHOOL, others), *others[: 20 * many]])
    few = (n for n in candidates if 2 * len(roles.source.cells(n).levels) <= len(roles.person))
    school = next((name for name in few if not _within(roles, [name]).duplicates), None)
    fix = _restart_fix(roles, school) if school else "If ids restart, use --person SCHOOL,STUDENT."
    return InputError(
        f"{what} ({counted(roles.duplicates, 'duplicate row')} in all). {fix} If these are "
        "repeated attempts, use --duplicates keep, first or last."
    )


def _check_schools(roles: Roles, layout: Layout, needs: Needs) -> None:
    """In a sparse file, ids that restart in each school need not give duplicate pairs."""
    if roles.wide or layout.person or len(roles.person_columns) != 1:
        return
    for school in guess.named(guess.SCHOOL, roles.other_columns):
        codes, person = roles.source.cells(school).codes, roles.person.codes
        moved = (codes != codes[first_rows(person)][person]) & (codes >= 0)
        nested = any({school, *roles.person_columns} <= set(term) for term in needs.groups)
        if not nested and 2 * len(np.unique(person[moved])) > len(roles.person.levels):
            raise InputError(
                f"Most ids in {roles.person_columns[0]!r} occur with more than one {school}. "
                f"{_restart_fix(roles, school)} If the persons did move, use --person "
                f"{roles.person_columns[0]}."
            )
