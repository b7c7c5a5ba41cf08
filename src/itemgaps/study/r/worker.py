"""The process that holds R, through rpy2. It answers calls of the functions in `bridge.R`.

It imports no numerical library: R may need a newer C++ runtime than the one that numpy loads.
"""

import logging
import sys
import time
from array import array
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


def to_r(value: Any) -> Any:
    match value:
        case None:
            return r.NULL
        case array():
            return r.FloatSexpVector.from_memoryview(memoryview(value)) if value else to_r([])
        case dict():
            named = r.ListSexpVector([to_r(entry) for entry in value.values()])
            named.names = r.StrSexpVector(list(map(str, value)))
            return named
        case list() | tuple():
            kinds = set(map(type, value))
            if kinds <= {int, float}:
                return r.FloatSexpVector(list(map(float, value)))
            if kinds in ({str}, {bool}):
                return r.StrSexpVector(value) if str in kinds else r.BoolSexpVector(value)
            return r.ListSexpVector(list(map(to_r, value)))
    return to_r([value])


def from_r(value: Any) -> Any:
    """`bridge.R` answers in lists, doubles and text alone."""
    match value.typeof:
        case r.RTYPES.REALSXP:
            return array("d", value.memoryview().tobytes() if len(value) else b"")
        case r.RTYPES.STRSXP:
            return [None if text is r.NA_Character else text for text in value]
        case r.RTYPES.VECSXP:
            entries = list(map(from_r, value))
            return (
                entries if value.names is r.NULL else dict(zip(value.names, entries, strict=True))
            )
    return None


def serve(connection: Connection) -> None:
    callbacks.consolewrite_print = lambda s: print(s, end="", flush=True)
    callbacks.consolewrite_warnerror = lambda s: print(s, end="", file=sys.stderr)
    r.initr(interactive=False)
    bridge = r.baseenv["new.env"](parent=r.baseenv)
    r.baseenv["sys.source"](str(Path(__file__).with_name("bridge.R")), bridge)
    while True:
        name, arguments = connection.recv()
        start = time.process_time()
        answer = from_r(bridge["answer"](name, to_r(arguments)))
        connection.send((answer, time.process_time() - start))


if __name__ == "__main__":
    logging.getLogger("rpy2").setLevel(logging.ERROR)  # it warns unless it was compiled against R
    import rpy2.rinterface as r
    from rpy2.rinterface_lib import callbacks

    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError, KeyboardInterrupt):
        sys.exit()
