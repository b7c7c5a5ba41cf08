"""Fail unless two folders hold the same CSV tables: the same text, and numbers within 1e-3.

python scripts/compare_tables.py EXPECTED ACTUAL
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

TOLERANCE = 1e-3
MOST_SHOWN = 40


def cell_differences(expected: pd.DataFrame, actual: pd.DataFrame) -> Iterator[str]:
    if expected.shape != actual.shape or list(expected) != list(actual):
        yield "the rows or columns differ"
        return
    for column in expected:
        old, new = expected[column], actual[column]
        numbers = [pd.to_numeric(cells, errors="coerce") for cells in (old, new)]
        same = (old == new) | np.isclose(*numbers, rtol=1e-9, atol=TOLERANCE)
        for row in np.flatnonzero(~same):
            yield f"line {row + 2}, {column}: {old[row]!r} became {new[row]!r}"


def differences(expected: Path, actual: Path) -> Iterator[str]:
    folders = (expected, actual)
    names = {path.relative_to(folder) for folder in folders for path in folder.rglob("*.csv")}
    if not names:
        yield "neither folder holds a table"
    for name in sorted(names):
        paths = [folder / name for folder in folders]
        if absent := [path for path in paths if not path.exists()]:
            yield f"{absent[0]} is missing"
            continue
        tables = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths]
        yield from (f"{name}: {difference}" for difference in cell_differences(*tables))


if __name__ == "__main__":
    expected, actual = map(Path, sys.argv[1:])
    if found := list(differences(expected, actual)):
        sys.exit("\n".join([*found[:MOST_SHOWN], f"{len(found)} differences from {expected}"]))
    print(f"The tables agree with those in {expected}.")
