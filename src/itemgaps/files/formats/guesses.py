"""What is guessed about the rows of a table, each rule with its reason."""

from collections.abc import Sequence

HEAD_ROWS = 60


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names most of the columns; a title above it fills few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled)
    return next(
        k
        for k, (row, count) in enumerate(zip(rows, filled, strict=True))
        if 3 * count > 2 * widest or (count == widest - 1 > 0 and not row[0].strip())
    )
