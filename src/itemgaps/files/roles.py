"""The roles of a table's columns: which are the person, the items and the score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor, numbered
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import combine, count_pairs, crossed, first_rows
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.items import NOTHING_EXPECTED, Expected, keyed_items, wide_items
from itemgaps.files.guess.labels import not_items
from itemgaps.files.guess.names import IMPUTATION, PERSON, SCHOOL, named
from itemgaps.files.guess.roles import (
    are_copies,
    id_scopes,
    ids_restart,
    is_long,
    long_item,
    long_person,
    long_score,
    wide_person,
)
from itemgaps.files.scales import named_scales
from itemgaps.wording import counted, option, some


@dataclass(frozen=True)
class Needs:
    """What a command reads. `columns` are never items; `response` and `groups` are a formula's."""

    columns: Sequence[str] = ()
    response: str | None = None
    groups: Sequence[Sequence[str]] = ()
    items: Expected = NOTHING_EXPECTED

    @property
    def grouping(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.groups for name in term))


@dataclass(frozen=True, eq=False)
class Roles:
    """A table with the roles of its columns. It is wide if the scores are in `item_columns`.

    `set_aside` has, by reason, the columns that a pattern matched but that are no items. `nested`
    says that the person's id was completed from the formula, which names its parts.
    """

    source: Source
    person_columns: list[str]
    item_columns: Sequence[str] = ()
    item_column: str | None = None
    score_column: str | None = None
    set_aside: Mapping[str, list[str]] = field(default_factory=dict)
    nested: bool = False

    @property
    def wide(self) -> bool:
        return self.score_column is None

    @cached_property
    def person(self) -> Factor:
        """The person of each row."""
        ids = [self.source.cells(name) for name in self.person_columns]
        return combine(ids) if ids else numbered(self.source.n_rows)

    @cached_property
    def item(self) -> Factor:
        """The item of each row: one for all if wide, and without an id a person's rows in turn."""
        if self.item_column:
            return self.source.cells(self.item_column)
        if self.wide:
            return Factor(np.zeros(len(self.person), dtype=np.intp), ("",))
        codes = pd.Series(self.person.codes).groupby(self.person.codes).cumcount().to_numpy()
        return Factor(codes, numbered(codes.max() + 1).levels)

    @property
    def item_names(self) -> Sequence[str]:
        return self.item_columns if self.wide else self.item.levels

    @property
    def person_id(self) -> str:
        """Of an id in several columns, the student's own column comes to stand for the whole."""
        names = self.person_columns
        if self.nested:
            return "/".join(names)
        fallback = "row" if "person" in self.source.names else "person"
        return (named(PERSON, names) or names or [fallback])[-1]

    @property
    def item_id(self) -> str:
        return self.item_column or "item"

    @property
    def other_columns(self) -> list[str]:
        taken = {*self.person_columns, *self.item_columns, self.item_column, self.score_column}
        return [name for name in self.source.names if name not in taken]

    @cached_property
    def duplicates(self) -> int:
        """The rows that repeat a person (if wide), or a person and item."""
        return len(self.person) - count_pairs(self.person, self.item)

    @cached_property
    def pairs(self) -> pd.Index:
        """A number for each row's person and item."""
        return pd.Index(crossed(self.person.codes, self.item.codes))

    def constant_within(self, owner: np.ndarray) -> list[str]:
        """The other columns that have one value for each person, or each item."""
        first = first_rows(owner)
        if len(first) == len(owner):
            return self.other_columns
        codes = {name: self.source.cells(name).codes for name in self.other_columns}
        return [name for name, c in codes.items() if np.array_equal(c[first][owner], c)]

    def within(self, outer: Sequence[str]) -> "Roles":
        """The roles if person ids restart in each level of these columns."""
        return replace(self, person_columns=list(dict.fromkeys([*outer, *self.person_columns])))

    def without(self, rows: np.ndarray, reason: str) -> "Roles":
        return replace(self, source=self.source.without(rows, reason)) if rows.any() else self


def find_roles(source: Source, layout: Layout, needs: Needs, key: Mapping[str, str]) -> Roles:
    """Give each row its person and item. Rows without an id are left out, and counted."""
    _refuse_stacked(source)
    plain_scores = not key and layout.scores is None
    if layout.items is None and (
        layout.item or layout.score or is_long(source, needs.response, plain_scores)
    ):
        roles = _long(source, layout, needs)
    else:
        roles = _wide(source, layout, needs, key)
    if roles.duplicates:
        roles = _nested_by_formula(roles, needs)
    if roles.duplicates and layout.duplicates is None:
        raise _duplicates(roles)
    if not layout.person and (roles.duplicates or not roles.wide):
        _check_restarts(roles, needs)
    if roles.duplicates and layout.duplicates != "keep":
        return roles.without(roles.pairs.duplicated(layout.duplicates), "a duplicate")
    return roles


def _refuse_stacked(source: Source) -> None:
    """Stacked imputations would count as several times as many persons."""
    for name in named(IMPUTATION, source.names):
        if len(source.cells(name).levels) > 1:
            raise InputError(
                f"{source.title} holds imputations stacked under each other, numbered by {name!r}. "
                "summarise pools them. Other commands take the one table that has the gaps."
            )


def _wide(source: Source, layout: Layout, needs: Needs, key: Mapping[str, str]) -> Roles:
    scaled = named_scales(layout, source.names)
    items = select_columns(layout.items, source.names) or [n for n in source.names if n in scaled]
    keyed = [] if items else sorted(select_columns(list(key), source.names), key=source.names.index)
    person = select_columns(layout.person, source.names)
    if not person:
        possible = {*needs.grouping, *named(PERSON, source.names)}
        covariates = set(needs.columns) - possible
        person = wide_person(source, needs.grouping, {*items, *keyed, *covariates})
    roles = Roles(source, person)
    roles = roles.without(roles.person.codes < 0, "without a person id")
    source, taken = roles.source, {*person, *needs.columns, needs.response or ""}
    if both := [name for name in items or keyed if name in taken]:
        raise InputError(f"{some(both)} cannot be an item and also an id or a covariate.")
    if keyed:
        items = keyed_items(source, keyed, taken)
    items = items or _guessed_items(source, taken, needs)
    # Only a pattern or a range can take in a column by accident.
    exact = {*listed([layout.items, *layout.scale_columns.values()]), *key}
    set_aside = {
        reason: left
        for reason, names in not_items(source, items).items()
        if (left := [name for name in names if name not in exact])
    }
    gone = {name for names in set_aside.values() for name in names}
    items = [name for name in items if name not in gone]
    return replace(roles, item_columns=items, set_aside=set_aside)


def _guessed_items(source: Source, taken: set[str], needs: Needs) -> list[str]:
    try:
        return wide_items(source, taken, needs.items)
    except InputError as error:
        if known := [n for n in source.names if n in needs.items.listed and n not in taken]:
            return known
        if needs.response in (None, "score", *source.names):
            raise
        raise InputError(f"{unknown('column', needs.response, source.names)} {error}") from None


def _long(source: Source, layout: Layout, needs: Needs) -> Roles:
    score = layout.score or needs.response
    taken = [name for name in (layout.item, score) if name]
    person = select_columns(layout.person, source.names)
    person = person or long_person(source, needs.grouping, taken)
    choices = f"it is one of {some(source.names)}."
    if not person and needs.response is None:
        raise InputError(f"Name the person id with {option('person')}; {choices}")
    item = layout.item or long_item(
        source, Roles(source, person).person, needs.columns, needs.grouping, [*taken, *person]
    )
    if item is None and needs.response is None:
        raise InputError(f"Name the item id with {option('item')}; {choices}")
    score = score or long_score(source, [*person, str(item)], layout.key is not None)
    if len({*person, item, score}) < len(person) + 2:
        raise InputError("The person, the item and the score must be different columns.")
    source.column(score)
    roles = Roles(source, person, item_column=item, score_column=score)
    nameless = (roles.person.codes < 0) | (roles.item.codes < 0)
    return _on_scales(roles.without(nameless, "without a person or item id"), layout)


def _on_scales(roles: Roles, layout: Layout) -> Roles:
    """Named scales choose among a long file's items, as they do among a wide file's columns."""
    scaled = named_scales(layout, roles.item_names)
    others = [name for name in roles.item_names if scaled and name not in scaled]
    if not others:
        return roles
    rows = np.isin(roles.item_names, others)[roles.item.codes]
    return roles.without(rows, f"of items on no scale ({some(others)})")


def _nested_by_formula(roles: Roles, needs: Needs) -> Roles:
    """Complete the person's id from a term such as (1|school/student), if that tells all apart."""
    for term in needs.groups:
        if set(roles.person_columns) < set(term) <= set(roles.source.names) - {roles.item_column}:
            nested = roles.within(term)
            if nested.person.codes.min() >= 0 and not nested.duplicates:
                return replace(nested, nested=True)
    return roles


def _restart_fix(roles: Roles, scope: Sequence[str]) -> str:
    columns = ",".join([*scope, *roles.person_columns])
    return f"If ids restart in each {' and '.join(scope)}, use {option('person', columns)}."


def _duplicates(roles: Roles) -> InputError:
    repeats = roles.pairs.duplicated()
    person, item = (ids.levels[ids.codes[repeats.argmax()]] for ids in (roles.person, roles.item))
    found = f"Person {person!r} has more than one row" + (f" for item {item!r}" if item else "")
    found += f" ({counted(roles.duplicates, 'duplicate row')} in all)."
    scores = [roles.source.cells(n).codes for n in roles.item_columns or [str(roles.score_column)]]
    first = first_rows(roles.pairs.to_numpy())[roles.pairs]
    copies = all(np.array_equal(codes, codes[first]) for codes in scores)
    copied = f"Each repeats the same answer: to count it once, use {option('duplicates', 'first')}."
    if copies and are_copies(roles.duplicates * len(scores)):
        return InputError(f"{found} {copied}")
    many = 4 * roles.duplicates > len(roles.person)
    scopes = id_scopes(roles.source, roles.other_columns, roles.item, search=many)
    scope = next((scope for scope in scopes if not roles.within(scope).duplicates), None)
    fixes = [_restart_fix(roles, scope)] if scope else []
    fixes.append(
        f"If these are repeated attempts, use {option('duplicates', 'keep')}, first or last."
    )
    return InputError(" ".join([found, *fixes, *[copied] * copies]))


def _check_restarts(roles: Roles, needs: Needs) -> None:
    """In a sparse file, ids that restart in each school need not give duplicate pairs."""
    if len(roles.person_columns) != 1:
        return
    [name], person = roles.person_columns, roles.person.codes
    for scope in named(SCHOOL, roles.other_columns):
        codes = roles.source.cells(scope).codes
        own = codes[first_rows(person)][person]
        moved = len(np.unique(person[(codes != own) & (codes >= 0) & (own >= 0)]))
        nested = any({scope, name} <= set(term) for term in needs.groups)
        if not nested and ids_restart(scope, moved, len(roles.person.levels)):
            raise InputError(
                f"{moved:,} of the ids in {name!r} occur with more than one {scope}. "
                f"{_restart_fix(roles, [scope])} If the persons did move, use "
                f"{option('person', name)}."
            )
