"""A file's bytes, unpacked if it is compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.limits import check_size

CHUNK_BYTES = 1 << 22

_SIGNATURES: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}


def unpacked(path: Path, most_bytes: int) -> Iterator[bytes]:
    """The content in chunks, which is refused as soon as it passes the limit."""
    check_size(path.stat().st_size, most_bytes, f"bytes in {path}", "Use Parquet.")
    with path.open("rb") as file:
        start, size = file.peek(), 0
        unpack = next((use for mark, use in _SIGNATURES.items() if start.startswith(mark)), None)
        content = unpack(file) if unpack else file
        try:
            while chunk := content.read(CHUNK_BYTES):
                size += len(chunk)
                check_size(size, most_bytes, f"bytes in {path}", "Use Parquet.")
                yield chunk
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not unpack:
                raise
            raise InputError(f"{path} is not a whole compressed file: {error}.") from None
