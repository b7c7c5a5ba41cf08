"""Item parameters as a table: what `calibrate --out` writes, and what other commands read.

A row is an item, with the columns `item`, `a`, `b` (or `b1`, `b2`, ... for partial credit) and
`c`. Only the difficulty is required. `mean` and `variance` describe the calibration's population.
Unlike the rest of this package, this module uses pandas.
"""

import itertools

import numpy as np
import pandas as pd

from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import to_numbers
from itemgaps.files.formats.read import Data, read_table
from itemgaps.wording import some

# Of an item, per SD of ability. It gives a starting variance where the table has none.
_USUAL_SLOPE = 1.5


def parameter_columns(
    model: str, a: np.ndarray, b: np.ndarray, c: np.ndarray
) -> dict[str, np.ndarray]:
    """Parameters, or their standard errors, under the names of their columns."""
    if model in PARTIAL_CREDIT:
        return {"a": a} | {f"b{step + 1}": values for step, values in enumerate(b.T)}
    return {"a": a, "b": b[:, 0]} | ({"c": c} if model == "3pl" else {})


def read_items(source: Data) -> ItemParameters:
    """Item parameters from a file or a frame. An item with no difficulty has no estimate."""
    frame = read_table(source, Layout()).frame
    if "item" not in frame or not ("b" in frame or "b1" in frame):
        raise InputError(
            "Item parameters need the columns item and b (or b1, b2, ...), and may have a and c. "
            f"This table has {some(list(frame))}."
        )
    names = frame["item"].astype(str).to_numpy(dtype=str)
    steps = itertools.takewhile(frame.__contains__, (f"b{k}" for k in itertools.count(2)))
    first = _numbers(frame, "b1", _numbers(frame, "b", np.nan))
    b = np.column_stack([first, *(_numbers(frame, name, np.nan) for name in steps)])
    a, c = _numbers(frame, "a", 1.0), _numbers(frame, "c", 0.0)
    _check(names, a, b, c)
    model = "3pl" if c.any() else "gpcm" if b.shape[1] > 1 else "2pl"
    mean = _numbers(frame, "mean", np.nanmean(b))
    variance = _numbers(
        frame, "variance", (_USUAL_SLOPE / np.median(np.abs(a[~np.isnan(first)]))) ** 2
    )
    if not (np.isfinite(mean[0]) and 0 < variance[0] < np.inf):
        raise InputError(
            "The `mean` of the item parameters must be finite, and `variance` positive."
        )
    return ItemParameters(model, names, a, b, c, float(mean[0]), float(variance[0]))


def _numbers(frame: pd.DataFrame, name: str, default: float | np.ndarray) -> np.ndarray:
    values = to_numbers(frame[name], name) if name in frame else np.full(len(frame), np.nan)
    return np.where(np.isnan(values), default, values)


def _check(names: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    absent = np.isnan(b)
    if absent.all():
        raise InputError("No row of the item parameters has a difficulty.")
    faults = {
        "stand in more than one row": pd.Series(names).duplicated().to_numpy(),
        "have an infinite value, or a slope of 0": np.isinf(b).any(axis=1) | np.isinf(a) | (a == 0),
        "have an empty threshold before a filled one": np.any(
            absent[:, :-1] & ~absent[:, 1:], axis=1
        ),
        "have a c that is negative, or 1 or more": (c < 0) | (c >= 1),
        "have both a c and several thresholds": (c > 0) & (np.sum(~absent, axis=1) > 1),
    }
    for fault, found in faults.items():
        if found.any():
            raise InputError(f"The parameters of {some(names[found].tolist())} {fault}.")
