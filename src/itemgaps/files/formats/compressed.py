"""A file's bytes, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.limits import MOST_BYTES, check_size

CHUNK_BYTES = 1 << 24

_SIGNATURES: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}


def unpacked(path: Path) -> bytes:
    """The content, which is refused as soon as it passes the limit on bytes."""
    check_size(path.stat().st_size, MOST_BYTES, f"bytes in {path}", "Use Parquet.")
    content = path.read_bytes()
    unpack = next((use for start, use in _SIGNATURES.items() if content.startswith(start)), None)
    if unpack is None:
        return content
    chunks: list[bytes] = []
    try:
        with unpack(io.BytesIO(content)) as file:
            while chunk := file.read(CHUNK_BYTES):
                chunks.append(chunk)
                check_size(sum(map(len, chunks)), MOST_BYTES, f"bytes in {path}", "Use Parquet.")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is not a whole compressed file: {error}.") from None
    return b"".join(chunks)
