"""The scale that each item is on: as the user names them, or by a column of the item table."""

from collections.abc import Mapping, Sequence

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.formats.source import Source
from itemgaps.files.side_tables import item_cells
from itemgaps.limits import MOST_SCALES
from itemgaps.wording import option, some


def named_scales(layout: Layout, names: Sequence[str]) -> dict[str, str]:
    """The scale of each of these columns, or items of a long file, that the user put on one."""
    scale_of: dict[str, str] = {}
    for scale, patterns in layout.scale_columns.items():
        for name in select_columns(patterns, names):
            if scale_of.setdefault(name, scale) != scale:
                raise InputError(
                    f"{name!r} is on both {scale_of[name]} and {scale}, but an item can be on one "
                    f"scale only. Change {option('scales')}."
                )
    return scale_of


def tabled_scales(layout: Layout, item_table: Source | None, item_id: str) -> dict[str, str]:
    """The scale of each item that has one in the item table, unless the user names the scales."""
    heading = layout.scale_heading
    if heading and not (item_table and heading in item_table.names):
        raise InputError(
            f"Write {option('scales', heading)} as NAME=COLUMNS, or give an {option('item_table')} "
            "with a column of that name."
        )
    if layout.scale_columns or item_table is None:
        return {}
    return item_cells(item_table, item_id, heading or "scale")


def scale_fault(scale_of: Mapping[str, str], items: Sequence[str]) -> str:
    """Why these are not the scales of the items, if they are not."""
    if not scale_of:
        return ""
    if lacking := [name for name in items if name not in scale_of]:
        return (
            f"No scale has {some(lacking)}. Put each item on one, or name only the scales' items "
            f"in {option('items')}."
        )
    if len(scales := {scale_of[name] for name in items}) > MOST_SCALES:
        return f"There are {len(scales)} scales, and the limit is {MOST_SCALES}. Merge some."
    return ""


def scale_factor(scale_of: Mapping[str, str], items: Sequence[str]) -> Factor | None:
    """Each item's scale. The scales keep the order in which they were named."""
    if not scale_of:
        return None
    used = {scale_of[name] for name in items}
    levels = tuple(scale for scale in dict.fromkeys(scale_of.values()) if scale in used)
    return Factor(np.array([levels.index(scale_of[name]) for name in items]), levels)
