"""The simulated example that ships with the package."""

from pathlib import Path

import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.errors import InputError

_FOLDER = Path(__file__).parents[1] / "example_data"


def example(folder: str | Path | None = None) -> pd.DataFrame:
    """A simulated test of 24 items, with 9 for omitted and 6 for not reached.

    With a `folder`, also write example.csv and its item table, example_items.csv, there.
    """
    if folder is not None:
        files = {Path(folder, path.name): path.read_bytes() for path in _FOLDER.glob("*.csv")}
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} exists, and is not the example. Choose another folder.")
        for path, content in files.items():
            with replacing(path) as scratch:
                scratch.write_bytes(content)
    return pd.read_csv(_FOLDER / "example.csv", dtype={"student": "str", "school": "str"})
