"""The page's findings, figures and tables. It holds nothing about any one person."""

from collections.abc import Iterator

import numpy as np

from itemgaps.files.zeros import zeros_note
from itemgaps.item_page.tiles import STATISTICS, Tiles
from itemgaps.limits import SMALLEST_SHOWN
from itemgaps.own_data.checks.item_checks import ItemChecks
from itemgaps.report.document import Block, Entries, Entry, Gallery, Notice, Section
from itemgaps.report.page import to_html
from itemgaps.report.table import Number, Row, Table
from itemgaps.wording import counted

_MOST_DRAWN, _MOST_GROUPS, _MOST_OPEN = 1000, 12, 8
_TERMS = {
    "Curve": (
        "Persons are put in bands by their ability on the other items. Dots are the bands' mean "
        "scores with 95% intervals, and the line is what the model expects of those persons. "
        f"A band of fewer than {SMALLEST_SHOWN} persons is not shown."
    ),
    "Gaps": (
        "The share of responses that were omitted or not reached. An item's position is its place "
        "among the items that a person was given, in the order of the file."
    ),
    "Item-rest": "The correlation with the other items of the scale. It should be positive.",
    "Infit, outfit": (
        "The squared errors over those that the model expects. Above 1, the answers are less "
        "predictable than they should be. Outfit is the more sensitive to a few surprises."
    ),
    "RMSD": "The typical distance between the observed and the expected chance of a score.",
    "MD": "A group's mean score less the expected one, as a share of the item's top score.",
}


def item_page(checks: ItemChecks, heading: str) -> str:
    """`heading` says what was calibrated."""
    names, tiles, findings = checks.fit.items.names, Tiles(checks), checks.findings
    flagged = np.isin(names, checks.flagged)
    rows = np.flatnonzero(checks.measuring)
    drawn = np.sort(rows[np.argsort(~flagged[rows], kind="stable")][:_MOST_DRAWN])
    blocks: list[Block] = [heading, checks.headline, *map(Notice, findings[:_MOST_OPEN])]
    if more := findings[_MOST_OPEN:]:
        blocks.append(Section("more", "More findings", more, folded=True))
    if zeros := checks.sample.loaded.all_zero:
        blocks.append(Notice(zeros_note(len(zeros))))
    if len(drawn) < len(rows):
        blocks.append(f"Of {counted(len(rows), 'item')}, {len(drawn):,} are drawn.")
    for name, title, own in ("look", "Items to look at", True), ("others", "Other items", False):
        if gallery := [tiles.tile(row) for row in drawn[flagged[drawn] == own]]:
            blocks.append(Section(name, title if flagged.any() else "Items", [Gallery(gallery)]))
    terms = Entries([Entry(term, text) for term, text in _TERMS.items()])
    blocks += [Section("tables", "Tables", [*_tables(checks)]), Section("terms", "Terms", [terms])]
    return to_html(Section("checks", "Item checks", blocks))


def _tables(checks: ItemChecks) -> Iterator[Block]:
    table = checks.statistics.assign(n=checks.fit.n_scores)[checks.measuring]
    rows = [
        Row([own["item"]], [Number(own["n"], 0), *(Number(own[name], 2) for name in STATISTICS)])
        for own in table.to_dict("records")
    ]
    yield Table("items", "Fit of each item", ["Item"], ["Answers", *STATISTICS.values()], rows)
    groups = checks.fit.membership.levels
    if len(groups) > _MOST_GROUPS:
        yield f"The JSON has each item's fit in each of the {len(groups):,} groups."
    elif len(checks.by_group):
        wide = checks.group_columns[checks.measuring]
        rows = [
            Row([item], [Number(value, 2) for value in values])
            for item, *values in wide.itertuples()
        ]
        headings = [(group, name.upper()) for name, group in wide.columns]
        yield Table("groups", "Fit in each group", ["Item"], headings, rows)
