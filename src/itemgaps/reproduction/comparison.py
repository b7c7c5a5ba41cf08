"""Our numbers beside the printed ones. Nothing else reads the published files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from itemgaps.report.document import Entry
from itemgaps.report.files import significant
from itemgaps.report.table import Number, Printed
from itemgaps.report.text import Link, percent
from itemgaps.wording import counted

PASS, MISS, UNDECIDED = "pass", "miss", "undecided"
REQUIRED_SHARE = 0.99
_DIGITS = 6
_MOST_CELLS_LINKED = 4
_ROUNDING_ERROR = 1e-9


def compare(published_file: Path, ours: pd.DataFrame, *, decide: bool) -> pd.DataFrame:
    """The published file's columns as text, then `ours`, `mcse` and `verdict`.

    A cell for which we have no value is a miss. Unless we `decide`, all are undecided.
    """
    published = pd.read_csv(published_file, dtype=str, keep_default_na=False)
    key = [column for column in ours if column not in ("ours", "mcse")]
    cells = published.merge(ours, on=key, how="left", validate="one_to_one")
    cells["ours"] = significant(cells["ours"], _DIGITS)
    cells["mcse"] = significant(cells["mcse"], 3)
    verdict = is_within(cells, cells["ours"]).map({True: PASS, False: MISS})
    return cells.assign(verdict=verdict if decide else UNDECIDED)


def is_within(cells: pd.DataFrame, values: pd.Series) -> pd.Series:
    """Whether each value is within its cell's tolerance of the target."""
    distance = (values - cells["target"].astype(float)).abs()
    return distance <= cells["tolerance"].astype(float) + _ROUNDING_ERROR


def read_comparison(path: Path) -> pd.DataFrame:
    """What `compare` returned."""
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    return cells.assign(ours=pd.to_numeric(cells["ours"]), mcse=pd.to_numeric(cells["mcse"]))


def decided(cells: pd.DataFrame) -> bool:
    """Whether the run was long enough for verdicts."""
    return bool((cells["verdict"] != UNDECIDED).all())


def passed(cells: pd.DataFrame) -> int:
    return int((cells["verdict"] == PASS).sum())


def corrected(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells whose target is not the printed number."""
    return cells[cells["target"].astype(float) != cells["published"].astype(float)]


def tally(cells: pd.DataFrame) -> str:
    return f"{passed(cells):,} of {len(cells):,}"


def conclusion(cells: pd.DataFrame) -> str:
    """What follows the `tally`: whether it is a reproduction, and whether it is without the
    corrections too."""
    word = "reproduced" if _enough(cells) else "not reproduced"
    text = f"cells within tolerance ({_share(cells)}): {word}"
    if corrected(cells).empty:
        return f"{text}."
    within = is_within(cells.assign(target=cells["published"]), cells["ours"])
    as_printed = cells.assign(verdict=within.map({True: PASS, False: MISS}))
    bar = f"which {'meets' if _enough(as_printed) else 'is under'} the {REQUIRED_SHARE:.0%} bar"
    return (
        f"{text}, with {counted(len(corrected(cells)), 'cell')} corrected for errata. Against the "
        f"numbers as printed it is {tally(as_printed)} ({_share(as_printed)}), {bar}."
    )


def _enough(cells: pd.DataFrame) -> bool:
    return passed(cells) / len(cells) >= REQUIRED_SHARE


def _share(cells: pd.DataFrame) -> str:
    """Rounded down, so that a share under the bar never reads as on it."""
    return percent(1000 * passed(cells) // len(cells) / 1000, 1)


def link(cell: pd.Series) -> Link:
    """To a cell, which has the `anchor` and `place` that a `Reproduction` adds."""
    return Link(f"Table {cell['table']}: {cell['place']}", f"#{cell['anchor']}")


def links(cells: pd.DataFrame) -> list[Link]:
    """To each of a few cells, or else to the first in each table."""
    if len(cells) <= _MOST_CELLS_LINKED:
        return [link(cell) for _, cell in cells.iterrows()]
    firsts = cells.drop_duplicates("table")
    return [Link(f"Table {cell.table}", f"#{cell.anchor}") for cell in firsts.itertuples()]


def reading(
    term: str, text: str, what: str, cells: pd.DataFrame, other: tuple[str, pd.Series] | None = None
) -> Entry:
    """How we read a paper, and how the `cells` that test it fare; they are `what`.

    `other` names another reading, with the values that it would give.
    """
    if not decided(cells):
        return Entry(term, f"{text} A short run cannot test this.", see=links(cells))
    text += f" Of the {len(cells):,} {what}, {passed(cells):,} are within tolerance"
    if other:
        name, values = other
        text += f"; {name}, {is_within(cells, values).sum():,} would be"
    return Entry(term, f"{text}.", see=links(cells))


def numbers(cells: pd.DataFrame, key: Sequence[str], digits: pd.Series) -> dict[tuple, Number]:
    """The cells of tables by their key, with the printed values where `cells` has them."""
    found = {}
    for row, places in zip(cells.to_dict("records"), digits, strict=True):
        printed, anchor = None, ""
        if isinstance(row.get("published"), str):
            value, target, tolerance = (float(row[c]) for c in ("published", "target", "tolerance"))
            marks = row["verdict"] == MISS, row.get("misprint", False)
            printed, anchor = Printed(value, places, target, tolerance, *marks), row["anchor"]
        number = Number(row["ours"], places, row["mcse"], printed, anchor)
        found[tuple(row[c] for c in key)] = number
    return found


def verdict_lines(reports: Path) -> list[str]:
    """A line for each paper that has been compared in that folder of reports."""
    lines = []
    for path in sorted(reports.glob("reproduction/*.csv")):
        cells = read_comparison(path)
        full = f"{tally(cells)} {conclusion(cells)}"
        verdict = full if decided(cells) else "a short run, so no verdict."
        lines.append(f"{path.stem.title()}: {verdict}")
    return lines
