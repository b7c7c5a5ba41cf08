"""The format of stage files: a stream of records, each a JSON value with named arrays.

A file is a version line, its records, and a frame of zeros. A record is a frame (three
little-endian integers: the sizes of its two parts and their CRC-32), JSON, and the arrays' bytes.
It stores only what differs from the record before.
"""

import json
import math
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from itemgaps.errors import InputError

VERSION_LINE = b"itemgaps records 1\n"
_FRAME = struct.Struct("<QQI")


class Record(NamedTuple):
    about: Any
    arrays: Mapping[str, np.ndarray]


def write_records(stream: BinaryIO, records: Iterable[Record]) -> None:
    """Write a whole file, one record at a time."""
    stream.write(VERSION_LINE)
    last_about = None
    last_arrays: dict[str, Any] = {}
    for record in records:
        arrays = {name: (a.dtype, a.shape, a.tobytes()) for name, a in record.arrays.items()}
        changed = [name for name in arrays if arrays[name] != last_arrays.get(name)]
        packed = {name: _pack(record.arrays[name]) for name in changed}
        head: dict[str, Any] = {"arrays": {name: form for name, (form, _) in packed.items()}}
        if record.about != last_about or list(arrays) != list(last_arrays) or not last_arrays:
            head |= {"about": record.about, "names": list(arrays)}
        text = json.dumps(head, separators=(",", ":")).encode()
        body = b"".join(content for _, content in packed.values())
        stream.write(_FRAME.pack(len(text), len(body), zlib.crc32(body, zlib.crc32(text))))
        stream.write(text)
        stream.write(body)
        last_about, last_arrays = record.about, arrays
    stream.write(bytes(_FRAME.size))


def read_records(stream: BinaryIO) -> Iterator[Record]:
    """The records of a file. Each has its own arrays, so changing one changes no other."""
    about, arrays = None, {}
    names: list[str] = []
    for head, body in _frames(stream):
        about, names = head.get("about", about), head.get("names", names)
        start = 0
        for name, (size, *form) in head["arrays"].items():
            arrays[name] = _unpack(body[start : start + size], *form)
            start += size
        yield Record(about, {name: arrays[name].copy() for name in names})


def _frames(stream: BinaryIO) -> Iterator[tuple[dict[str, Any], memoryview]]:
    def refusal(reason: str) -> InputError:
        name = getattr(stream, "name", "A stage file")
        return InputError(f"{name} {reason}. Delete it and run again, to have it recomputed.")

    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    if stream.read(len(VERSION_LINE)) != VERSION_LINE:
        raise refusal("is not in the format of this version of itemgaps")
    while len(frame := stream.read(_FRAME.size)) == _FRAME.size:
        text_size, body_size, checksum = _FRAME.unpack(frame)
        if not any(frame) and stream.tell() == size:
            return
        if text_size == 0 or stream.tell() + text_size + body_size > size:
            break
        content = stream.read(text_size + body_size)
        if zlib.crc32(content) != checksum:
            break
        yield json.loads(content[:text_size]), memoryview(content)[text_size:]
    raise refusal("is damaged")


def _pack(array: np.ndarray) -> tuple[list[Any], bytes]:
    """An array's form and bytes. Whole numbers take the bits that their range needs."""
    if array.dtype.kind not in "biufU":
        raise TypeError(f"An array of {array.dtype} cannot be stored.")
    stored, low, content = array.dtype.str, 0, array
    if array.dtype.kind in "bi" and array.size:
        low, high = int(array.min()), int(array.max())
        if high - low <= 1:
            stored, content = "bits", np.packbits(array != low)
        elif high - low < 2**32:
            content = (array.astype(np.int64) - low).astype(np.min_scalar_type(high - low))
            stored = content.dtype.str
        else:
            low = 0
    return [content.nbytes, array.dtype.str, array.shape, stored, low], content.tobytes()


def _unpack(content: memoryview, dtype: str, shape: list[int], stored: str, low: int) -> np.ndarray:
    if stored == "bits":
        values = np.unpackbits(np.frombuffer(content, np.uint8), count=math.prod(shape))
    else:
        values = np.frombuffer(content, stored)
    array = values.astype(dtype).reshape(shape)
    if low:
        array += array.dtype.type(low)
    return array
