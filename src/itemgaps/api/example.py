"""The simulated examples that the manual works with."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps import example_data
from itemgaps.atomic import replacing
from itemgaps.errors import InputError, unknown
from itemgaps.example_data import countries, exam, questionnaire

_STORED = ("example.csv", "example_items.csv")
_SIMULATED = {
    "countries": countries.tables,
    "exam": exam.tables,
    "questionnaire": questionnaire.tables,
}


def example(folder: str | Path | None = None, name: str = "test") -> pd.DataFrame:
    """The responses of a simulated example. With a `folder`, also write its files there.

    - test: 24 scored items, with 9 for omitted and 6 for not reached, and an item table.
    - questionnaire: 18 ratings from 1 to 5 on three scales, and an item table.
    - countries: one test in four countries, with 9 for omitted and 6 for not reached.
    - exam: raw answers to 20 multiple-choice items, and a key with one mistake.
    """
    files = example_files(name)
    if folder is not None:
        _write({Path(folder, file): content for file, content in files.items()})
    responses = next(iter(files.values()))
    return pd.read_csv(BytesIO(responses), dtype={"student": "str", "school": "str"})


def example_files(name: str) -> dict[str, bytes]:
    """The contents of an example's files by their names. The responses come first."""
    if name == "test":
        return {file: Path(example_data.__file__).with_name(file).read_bytes() for file in _STORED}
    if name not in _SIMULATED:
        raise unknown("example", name, ["test", *_SIMULATED])
    tables = _SIMULATED[name](np.random.default_rng(1))
    return {
        file: table.to_csv(index=False, lineterminator="\n").encode()
        for file, table in tables.items()
    }


def _write(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists, and is not the example. Choose another folder.")
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
