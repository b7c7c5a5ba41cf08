"""A booklet design that the user has not declared: where to look for it, and what to ask."""

from functools import partial

import numpy as np

from itemgaps.files.cells import first_rows
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.designs import Groupings, are_booklets
from itemgaps.files.guess.groups import group_codes, never_groups
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined
from itemgaps.wording import option


def person_groupings(roles: Roles, table: Joined | None, booklets: list[str]) -> Groupings:
    """The columns of the file and its person `table` that may divide the persons into groups."""
    person = roles.person.codes
    skipped = {*never_groups(roles.source, roles.item_columns), *booklets, roles.person_id}
    names = [name for name in (*roles.person_columns, *roles.other_columns) if name not in skipped]
    # A column is taken for the persons' if it is the same in their first and last rows.
    ends = [first_rows(person)]
    if len(ends[0]) < len(person):
        ends.append(len(person) - 1 - first_rows(person[::-1]))
    groups = {name: partial(_groups, roles.source, name, ends) for name in names}
    if table:
        groups |= {name: partial(_groups, table.source, name, [table.rows]) for name in table.names}
    return groups


def _groups(source: Source, name: str, rows: list[np.ndarray]) -> np.ndarray:
    """Each person's group, on which all the `rows` of the person must agree; or else 0 for all."""
    codes = group_codes(source, name, np.array(rows))
    if codes is None or not np.array_equal(codes[0], codes[-1]):
        return np.zeros(len(rows[0]), dtype=np.int32)
    return codes[0]


def design_question(found: list[str], declared: list[str], booklet: np.ndarray) -> str:
    """The columns `found` and `declared` together would give each person this `booklet`."""
    where = f" by {' and '.join(found)}" if found else ""
    booklets = option("booklet", ",".join([*declared, *(found or ["COLUMN"])]))
    fix = f"If an item that is empty throughout a group was not given to it, use {booklets}"
    if not are_booklets(booklet):
        fix = f"Give the cells that were not presented a code for {option('not_administered')}"
    return (
        f"The gaps follow a booklet design{where}, so none is imputed or scored wrong until "
        f"you say which they are. {fix}; if no empty cell was given, "
        f"{option('empty', 'not-administered')}; if all were, {option('empty', 'omitted')}."
    )
