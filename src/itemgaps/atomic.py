"""Files that are whole or absent."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from itemgaps.errors import InputError
from itemgaps.wording import some

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `path` if the block succeeds."""
    with replacing_together([path]) as (scratch,):
        yield scratch


@contextmanager
def replacing_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """A scratch path for each path. If the block succeeds they replace all, and otherwise none.

    Each has the name of its path, from which libraries tell the format.
    """
    try:
        with ExitStack() as stack:
            folders = [stack.enter_context(_scratch_folder(path)) for path in paths]
            scratches = [folder / path.name for folder, path in zip(folders, paths, strict=True)]
            yield scratches
            for folder in folders:
                _flush(folder)
            _swap(dict(zip(paths, scratches, strict=True)))
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise InputError(
            f"There is no room to write {some(paths, 3)}: {os.strerror(error.errno)}. Nothing was "
            "replaced. Free some space or write to another disk, and run the command again."
        ) from None


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`. What a killed writer of `path` left is cleared."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        shutil.rmtree(leftover, ignore_errors=True)
    folder = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _flush(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _swap(scratches: dict[Path, Path]) -> None:
    """Put the scratch files in place.

    Of a set, every old file leaves before any new one comes, so that even a killed process leaves
    no mixture. After an error or Ctrl-C the moves are undone.
    """
    old = [path for path in scratches if len(scratches) > 1 and path.exists()]
    moves = [(path, scratches[path].with_name(f"{path.name}.old")) for path in old]
    moves += [(scratch, path) for path, scratch in scratches.items()]
    begun = []
    try:
        for origin, target in moves:
            begun.append((origin, target))
            origin.replace(target)
    except BaseException:
        for origin, target in reversed(begun if len(scratches) > 1 else []):
            if not origin.exists() and target.exists():
                target.replace(origin)
        raise
