"""All the tables that a command is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from itemgaps.data.layout import Layout
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined, join, read_key, read_side_table


@dataclass(frozen=True, eq=False)
class Inputs:
    """The table of responses with those beside it, and the right answer of each keyed item."""

    responses: Source
    persons: Source | None
    items: Source | None
    key: Mapping[str, str]
    paths: tuple[Path, ...]

    @classmethod
    def read(cls, data: Data | Source, layout: Layout) -> "Inputs":
        source = read_table(data, layout)
        key, key_table = read_key(layout)
        persons, items = (
            read_side_table(t, layout) for t in (layout.person_table, layout.item_table)
        )
        tables = filter(None, (source, persons, items, key_table))
        return cls(source, persons, items, key, tuple(table.path for table in tables if table.path))

    @property
    def tables(self) -> list[Source]:
        return [table for table in (self.responses, self.persons, self.items) if table]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables for name in table.names))

    def joined(self, roles: Roles, used: Sequence[str]) -> dict[str, Joined]:
        """The side tables by the level that they describe. No column `used` may be ambiguous."""
        ids = [*roles.person_columns, *roles.item_columns, roles.item_column, roles.score_column]
        for table in self.tables:
            table.check_used([*used, *ids])
        joined = {}
        if self.persons:
            joined["person"] = join(
                self.persons, roles.person_columns, roles.person.levels, "person"
            )
        if self.items:
            joined["item"] = join(self.items, [roles.item_id], roles.item_names, "item")
        return joined
