"""The sizes past which users' data are refused, or too few to be shown."""

import os
import re
import sys
from pathlib import Path

from itemgaps.errors import InputError

MOST_TEXT_BYTES = 10_000_000_000
MOST_R_BYTES = 2_000_000_000
MOST_FILE_CELLS = 4_000_000_000
MOST_CELLS = 300_000_000
"""Of a matrix of numbers."""
MOST_COLUMNS = 30_000
MOST_PAIRS = 100_000_000
MOST_SCALES = 10
SMALLEST_SHOWN = 5
"""The mean of a smaller group says too much about its members."""
_LITTLE_MEMORY = 100_000_000
_MEMORY_LIMITS = {
    "/sys/fs/cgroup/memory.max": r"\d+",
    "/proc/self/limits": r"Max address space +(\d+)",
}


def check_size(count: int, limit: int, what: str, fix: str) -> None:
    """Refuse more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"There are more than {limit:,} {what}, which is the limit. {fix}")


def memory() -> int:
    """The bytes that this process may use: the machine's, ulimit's or the container's."""
    if sys.platform == "win32":
        return sys.maxsize
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name, number in _MEMORY_LIMITS.items():
        if Path(name).exists():
            limits += map(int, re.findall(number, Path(name).read_text()))
    return min(limits)


def check_memory(needed: float, what: str, fix: str) -> None:
    """Refuse `what`, before it starts, if it needs more bytes than there are."""
    if needed > _LITTLE_MEMORY and needed > (there := memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{there / 1e9:,.1f} GB. {fix}"
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many columns or cells."""
    check_size(columns, MOST_COLUMNS, f"columns in {name}", "Use the long form.")
    check_size(rows * columns, MOST_FILE_CELLS, f"cells in {name}", "Keep only the columns needed.")


def check_population(persons: int, items: int) -> None:
    """Refuse to simulate more pairs than a user's file may have."""
    check_size(persons * items, MOST_PAIRS, "person-item pairs", "Lower `persons` or the items.")
