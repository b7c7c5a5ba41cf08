"""Loading a user's data for a formula."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.data.layout import Layout
from itemgaps.files.cells import ordered
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.load import Loaded, load
from itemgaps.files.side_tables import read_side_table
from itemgaps.formula.expressions import source_columns, with_expressions
from itemgaps.formula.parse import Formula, parse_formula

_AS_FACTOR = re.compile(r"(?:factor|as\.factor|C)\(`?(.*?)`?\)")


def load_for_formula(
    data: Data, text: str, layout: Layout | Mapping[str, Any], *, partial_credit: bool = False
) -> tuple[Loaded, Formula]:
    """The data with the columns that the formula reads. Its expressions are not yet computed."""
    formula = parse_formula(text)
    layout = layout if isinstance(layout, Layout) else Layout.of(layout)
    source = read_table(data, layout)
    persons = read_side_table(layout.person_table, layout)
    items = read_side_table(layout.item_table, layout)
    names = {name for table in (source, persons, items) if table for name in table.names}
    loaded = load(
        source,
        replace(layout, person_table=persons, item_table=items),
        columns=source_columns(formula, names),
        labels=label_columns(formula, names),
        response=formula.response,
        groups=formula.groups,
        partial_credit=partial_credit,
    )
    return loaded, formula


def label_columns(formula: Formula, names: Collection[str]) -> set[str]:
    """The columns that the formula uses only as categories: in (1|x) or factor(x)."""
    terms = tuple(tuple(v for v in term if not _AS_FACTOR.fullmatch(v)) for term in formula.terms)
    as_they_are = source_columns(formula._replace(terms=terms, groups=()), names)
    return set(source_columns(formula, names)).difference(as_they_are)


def for_model(data: Dataset, formula: Formula) -> Dataset:
    """`data` with the formula's expressions, and with R's baseline for an id as a fixed effect."""
    fixed = source_columns(formula._replace(groups=()), {*data.persons, *data.items})

    def sorted_id(table: Table) -> Table:
        name, ids = next(iter(table.items()))
        assert isinstance(ids, Factor)
        same = [other for other in fixed if other == name or table.get(other) is ids]
        return {**table, **dict.fromkeys(same, ordered(ids))} if same else table

    data = replace(data, persons=sorted_id(data.persons), items=sorted_id(data.items))
    return with_expressions(data, formula)
