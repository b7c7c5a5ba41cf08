"""The tables that `calibrate` and `pv` read and write."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from itemgaps.data.items import ItemParameters
from itemgaps.errors import InputError
from itemgaps.files.item_file import read_items
from itemgaps.files.item_table import read_item_table
from itemgaps.wording import some


def given_items(source: Any) -> ItemParameters | None:
    """Item parameters from a file, a frame or the result of `calibrate`."""
    if source is None:
        return None
    parameters = getattr(source, "parameters", None)
    if isinstance(parameters, ItemParameters):
        return parameters
    return read_items(read_item_table(source).frame)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any], remedy: str) -> pd.DataFrame:
    """The frame with new columns, none of which may replace one of the user's."""
    if taken := [name for name in columns if name in frame]:
        raise InputError(f"The file already has a column {some(taken)}. {remedy}")
    return pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis="columns")
