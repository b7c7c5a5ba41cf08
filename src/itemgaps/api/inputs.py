"""Loading a user's data for a formula."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from itemgaps.api.columns import source_columns
from itemgaps.data.files import Data, read_table
from itemgaps.data.layout import Layout
from itemgaps.data.loaded import Loaded
from itemgaps.data.loading import load
from itemgaps.data.side_tables import read_side_table
from itemgaps.models.formula import Formula, parse_formula

_AS_FACTOR = re.compile(r"(?:factor|as\.factor|C)\(`?(.*?)`?\)")


def load_for_formula(
    data: Data, text: str, layout: Layout | Mapping[str, Any], *, partial_credit: bool = False
) -> tuple[Loaded, Formula]:
    """The data with the columns that the formula reads. Its expressions are not yet computed."""
    formula = parse_formula(text)
    layout = layout if isinstance(layout, Layout) else Layout.of(layout)
    source = read_table(data, layout)
    sides = {n: read_side_table(getattr(layout, n), layout) for n in ("person_table", "item_table")}
    names = {name for table in (source, *sides.values()) if table for name in table.names}
    columns = source_columns(formula, names)
    plain = source_columns(formula._replace(groups=(), terms=_without_factors(formula)), names)
    loaded = load(
        source,
        replace(layout, **sides),
        columns=columns,
        labels=set(columns).difference(plain),
        response=formula.response,
        groups=formula.groups,
        partial_credit=partial_credit,
    )
    return loaded, formula


def _without_factors(formula: Formula) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(v for v in term if not _AS_FACTOR.fullmatch(v)) for term in formula.terms)
