"""From a user's frame or file to a Dataset, in one pass: format, roles, codes, Dataset."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.items import PARTIAL_CREDIT
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.assemble import OWN_IDS, Tables, recorded_cells
from itemgaps.files.codes import GapCodes
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.source import Source
from itemgaps.files.gaps import Gaps
from itemgaps.files.guess.items import NOTHING_EXPECTED, Expected
from itemgaps.files.guess.labels import credited_by_labels, labels_mark_omissions
from itemgaps.files.guess.not_asked import not_asked
from itemgaps.files.inputs import Inputs
from itemgaps.files.loaded import Loaded
from itemgaps.files.roles import Needs, Roles, find_roles
from itemgaps.files.scales import named_scales, scale_factor, scale_fault, tabled_scales
from itemgaps.files.scores import Scores, read_scores
from itemgaps.files.side_tables import item_cells
from itemgaps.options import Names
from itemgaps.wording import some


def load(
    data: Data | Source,
    layout: Layout,
    *,
    columns: Names = (),
    partial_credit: bool = False,
    declared_credit: bool = False,
    labels: Collection[str] = (),
    response: str | None = None,
    groups: Sequence[Sequence[str]] = (),
    expected: Expected = NOTHING_EXPECTED,
) -> Loaded:
    """Read and check the responses, with the `columns` that a command uses.

    `labels` are read as categories. `response` and `groups` come from a formula, and with
    `expected` help to tell the roles of the columns. With `declared_credit`, `partial_credit` also
    holds if the labels or the item table declare it.
    """
    inputs = Inputs.read(data, layout)
    booklets = select_columns(layout.booklet, inputs.names)
    used = select_columns(columns, [*inputs.names, *(OWN_IDS if response else ())])
    if tabled := tabled_scales(layout, inputs.items, layout.item or "item"):
        expected = expected._replace(listed=tabled)
    if declared_credit and inputs.items and _has_credit_models(inputs.items, layout):
        partial_credit, expected = True, expected._replace(partial_credit=True)
    needs = Needs([*used, *booklets], response, groups, expected)
    roles = find_roles(inputs.responses, layout, needs, inputs.key)
    joined, codes = inputs.joined(roles, needs.columns), GapCodes.declared(layout, inputs.names)
    credited = _credited(roles, inputs.key) if declared_credit else []
    ordered = partial_credit or bool(credited)
    scores = read_scores(roles, codes, layout, inputs.key, ordered, expected.ranges)
    ids = {*needs.grouping, *booklets, *roles.person_columns}  # school 9 is no gap
    tables = Tables(roles, joined, replace(codes, settled=codes.settled | ids))
    tables.read(needs.columns, {*labels, *booklets})
    return _assembled(inputs, layout, tables, scores, booklets, credited)


def _assembled(
    inputs: Inputs,
    layout: Layout,
    tables: Tables,
    scores: Scores,
    booklets: list[str],
    credited: list[str],
) -> Loaded:
    roles = tables.roles
    named = {name: c for name, c in tables.covariates.items() if name in tables.columns["person"]}
    unasked = not_asked(named, roles, tables.joined.get("person"), booklets)
    recorded, rows = recorded_cells(roles, scores, tables)
    scale, scale_doubt = _scales(roles, layout, inputs.items)
    gaps, layout = _gaps(replace(recorded, scale=scale, not_asked=unasked), roles, layout, booklets)
    return Loaded(
        roles=roles,
        layout=layout,
        gaps=gaps,
        file_rows=rows,
        booklets=booklets,
        covariates=tables.covariates,
        joined=tables.joined,
        tables=tables,
        from_answers=scores.from_answers,
        inputs=inputs.paths,
        notes=scores.notes,
        stray=scores.stray,
        keyed=frozenset(inputs.key),
        credited=credited,
        scale_doubt=scale_doubt,
    )


def _has_credit_models(item_table: Source, layout: Layout) -> bool:
    models = item_cells(item_table, layout.item or "item", "model").values()
    return any(model.lower() in PARTIAL_CREDIT for model in models)


def _credited(roles: Roles, key: Collection[str]) -> list[str]:
    """The items with partial credit by their labels. In a long file all have the same labels."""
    found = credited_by_labels(roles.source, roles.item_columns or [str(roles.score_column)])
    items = roles.item_names if found and not roles.wide else found
    return [name for name in items if name not in key]


def _scales(roles: Roles, layout: Layout, item_table: Source | None) -> tuple[Factor | None, str]:
    """The items' scales, or else why the item table's column gives none."""
    names = roles.source.names if roles.wide else roles.item_names
    scale_of = named_scales(layout, names) or tabled_scales(layout, item_table, roles.item_id)
    fault = scale_fault(scale_of, roles.item_names)
    if fault and layout.scales:
        raise InputError(fault)
    scale = None if fault else scale_factor(scale_of, roles.item_names)
    if scale and (void := [name for name in layout.scale_columns if name not in scale.levels]):
        raise InputError(f"None of the columns of the scale {some(void)} is among the items.")
    return scale, fault


def _gaps(data: Dataset, roles: Roles, layout: Layout, booklets: list[str]) -> tuple[Gaps, Layout]:
    """The gaps, and the layout with what the file's labels say of its empty cells."""
    whole = roles.wide or bool(roles.item_column and roles.person_columns)
    table = {"whole": whole, "repeated": roles.duplicates > 0}
    gaps = Gaps.find(data, booklets, layout.empty, **table)
    if layout.empty or not labels_mark_omissions(roles.source, roles.item_columns or [""]):
        return gaps, layout
    if not booklets and gaps.design_columns({}) is None:
        return gaps, layout
    layout = replace(layout, empty="not-administered")
    return Gaps.find(data, booklets, layout.empty, **table), layout
