"""The sizes past which users' data are refused, or too few to be shown."""

from itemgaps.errors import InputError

MOST_BYTES = 2_000_000_000
MOST_CELLS = 300_000_000
MOST_COLUMNS = 30_000
MOST_PAIRS = 100_000_000
MOST_SCALES = 10
SMALLEST_SHOWN = 5
"""The mean of a smaller group says too much about its members."""


def check_size(count: int, limit: int, what: str, fix: str) -> None:
    """Refuse more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"There are more than {limit:,} {what}, which is the limit. {fix}")


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many columns or cells."""
    check_size(columns, MOST_COLUMNS, f"columns in {name}", "Use the long form.")
    check_size(rows * columns, MOST_CELLS, f"cells in {name}", "Keep only the columns needed.")


def check_population(persons: int, items: int) -> None:
    """Refuse to simulate more pairs than a user's file may have."""
    check_size(persons * items, MOST_PAIRS, "person-item pairs", "Lower `persons` or the items.")
