"""A user's table of item parameters, in which a column that is absent has a default."""

from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data, Source, read_table

_OTHER_NAMES = {
    "a": ("a1", "alpha", "slope", "discrimination", "dscrmn"),
    "c": ("g", "guess", "guessing", "gussng", "asymptote"),
    "block": ("blocks", "cluster"),
}


def read_item_table(data: Data) -> Source:
    """The table, unless a default would take the place of a column under another name."""
    source = read_table(data)
    for wanted, others in _OTHER_NAMES.items():
        alike = [name for name in source.names if name.casefold() in (wanted, *others)]
        if alike and wanted not in alike:
            raise InputError(
                f"{source.title} has the column {alike[0]!r} but no column {wanted!r}. Rename it "
                f"to {wanted} if that is what it holds, or else remove it."
            )
    return source
