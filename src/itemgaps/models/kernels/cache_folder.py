"""Where itemgaps keeps what it can make again, such as compiled kernels."""

import os
import tempfile
from pathlib import Path

import platformdirs


def cache_folder(*names: str) -> Path:
    """A folder in the user's cache or, if that is read-only, among the temporary files."""
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("itemgaps")
    folder = Path(root, *names).absolute()
    if not can_write(folder):
        folder = _private_temporary_folder().joinpath(*names)
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def can_write(folder: Path) -> bool:
    """Make the folder if need be, and try."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _private_temporary_folder() -> Path:
    """The same in every run, unless someone else has taken the name: a cache holds code."""
    with tempfile.TemporaryFile() as own:
        user = os.fstat(own.fileno()).st_uid
    folder = Path(tempfile.gettempdir(), f"itemgaps-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder if folder.lstat().st_uid == user else Path(tempfile.mkdtemp("-itemgaps"))
