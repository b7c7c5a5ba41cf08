"""Our numbers beside the printed ones. Nothing else reads the published files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from itemgaps.report.document import Entry
from itemgaps.report.files import significant
from itemgaps.report.table import Number, Printed
from itemgaps.report.text import percent

PASS, MISS, UNDECIDED = "pass", "miss", "undecided"
REQUIRED_SHARE = 0.99
_DIGITS = 6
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


def conclusion(cells: pd.DataFrame) -> str:
    """The share of cells within tolerance, and whether that is a reproduction."""
    share = passed(cells) / len(cells)
    word = "reproduced" if share >= REQUIRED_SHARE else "not reproduced"
    rounded_down = 1000 * passed(cells) // len(cells) / 1000
    return f"cells within tolerance ({percent(rounded_down, 1)}): {word}"


def reading(
    term: str, text: str, what: str, cells: pd.DataFrame, other: tuple[str, pd.Series] | None = None
) -> Entry:
    """How we read a paper, and how the `cells` that test it fare; they are `what`.

    `other` names another reading, with the values that it would give.
    """
    if not decided(cells):
        return Entry(term, f"{text} A short run cannot test this.")
    text += f" Of the {len(cells):,} {what}, {passed(cells):,} are within tolerance"
    if other:
        name, values = other
        text += f"; {name}, {is_within(cells, values).sum():,} would be"
    return Entry(term, f"{text}.")


def numbers(cells: pd.DataFrame, key: Sequence[str], digits: pd.Series) -> dict[tuple, Number]:
    """The cells of tables by their key, with the printed values where `cells` has them."""
    found = {}
    for row, places in zip(cells.to_dict("records"), digits, strict=True):
        printed = None
        if isinstance(row.get("published"), str):
            value, target, tolerance = (float(row[c]) for c in ("published", "target", "tolerance"))
            printed = Printed(value, places, target, tolerance, row["verdict"] == MISS)
        found[tuple(row[c] for c in key)] = Number(row["ours"], places, row["mcse"], printed)
    return found


def verdict_lines(reports: Path) -> list[str]:
    """A line for each paper that has been compared in that folder of reports."""
    lines = []
    for path in sorted(reports.glob("reproduction/*.csv")):
        cells = read_comparison(path)
        counted = f"{passed(cells):,} of {len(cells):,} {conclusion(cells)}"
        verdict = counted if decided(cells) else "a short run, so no verdict"
        lines.append(f"{path.stem.title()}: {verdict}.")
    return lines
