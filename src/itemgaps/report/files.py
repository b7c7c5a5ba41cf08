"""Writes a document's page, figures and tables to a folder."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.files.formats.write import write_table
from itemgaps.report.document import Section
from itemgaps.report.fitting import text_of
from itemgaps.report.latex import table_to_latex
from itemgaps.report.page import to_html
from itemgaps.report.table import Cell, Number, Table


def write_file(path: Path, content: str | bytes) -> None:
    """Write a whole file or none, with the same bytes on every system."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def remove(folder: Path, *patterns: str) -> None:
    """Delete an earlier run's files that this run may have no reason to write again."""
    for pattern in patterns:
        for outdated in folder.glob(pattern):
            outdated.unlink()


def significant(values: pd.Series, digits: int) -> pd.Series:
    """Drop the digits that are only noise, and would differ between processors."""
    return values.map(lambda value: float(f"{value:z.{digits}g}"))


def save_document(document: Section, folder: Path, for_latex: Section, home: str = "") -> None:
    """Write `index.html`, its figures, and the tables of `for_latex`. `home` is the main page."""
    files: dict[str, str | bytes] = {}
    for chart in document.charts():
        files[f"figures/{chart.name}.svg"] = chart.svg
        files[f"figures/{chart.name}.pdf"] = chart.draw_pdf()
    files |= {f"tables/{table.name}.tex": table_to_latex(table) for table in for_latex.tables()}
    _replace_files(folder, files)
    write_file(folder / "index.html", to_html(document, ".", for_latex, home))


def _replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """An earlier run's other files go, or a paper would keep their numbers. The user's own stay."""
    listing = folder / ".written"
    earlier = listing.read_text().split() if listing.exists() else []
    for path in folder.glob("*/*"):
        if (name := path.relative_to(folder).as_posix()) in earlier and name not in files:
            path.unlink()
    for name, content in files.items():
        write_file(folder / name, content)
    write_file(listing, "".join(f"{name}\n" for name in files))


def save_table(table: Table, title: str, folder: Path) -> None:
    """Write a table as CSV, and as a page of its own in a folder beside the main page."""
    page = to_html(Section("table", title, [table]), home="../index.html")
    write_file(folder / f"{table.name}.html", page.replace('href="#', 'href="../index.html#'))
    write_table(table_to_frame(table), folder / f"{table.name}.csv")


def table_to_frame(table: Table) -> pd.DataFrame:
    """A table's values as it prints them, under one line of headings."""
    headings = [" / ".join(str(label) for label in path if label) for path in table.paths()]
    lines = [[row.group, *map(str, row.labels), *map(_value, row.cells)] for row in table.rows]
    stub = [heading or "Row" for heading in table.stub]
    frame = pd.DataFrame(lines, columns=["Group", *stub, *headings])
    if table.source:
        frame["Source"] = table.source
    return frame if frame["Group"].ne("").any() else frame.drop(columns="Group")


def _value(cell: Cell) -> float | str | None:
    if isinstance(cell, Number):
        return round(cell.value, cell.digits) + 0.0
    return text_of(cell) or None
