"""Files whose names a command chose itself."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from itemgaps.errors import InputError
from itemgaps.files.formats.read import read_table


def protect_others(path: Path, is_earlier_result: Callable[[list[str]], bool]) -> None:
    """Refuse to replace a table whose columns are not those of an earlier run."""
    if not path.exists():
        return
    with suppress(InputError):
        if is_earlier_result(read_table(path).names):
            return
    raise InputError(f"{path} holds other data, and would be overwritten. Choose another --out.")
