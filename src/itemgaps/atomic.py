"""Files that are whole or absent."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `path` if the block succeeds.

    It has the same name, from which libraries tell the format. What a killed writer of `path` left
    is cleared.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        shutil.rmtree(leftover, ignore_errors=True)
    folder = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    folder.mkdir()
    try:
        yield folder / path.name
        for file in filter(Path.is_file, folder.rglob("*")):
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
