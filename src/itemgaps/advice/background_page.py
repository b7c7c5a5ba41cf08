"""The page of advice on background variables. It holds nothing about any one person."""

from collections.abc import Sequence

import pandas as pd

from itemgaps.advice.charts import shift_chart
from itemgaps.report.document import Block, Notice, Section
from itemgaps.report.page import to_html
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.verdict import Badge, Verdict

# The mean of a smaller subgroup says too much about its members.
_SMALLEST_SHOWN = 5
_COLUMNS = ("Persons", "Missing, %", "Dummy coding", "Joint conditioning", "Shift", "SE", "")
_EXPLANATION = (
    "Testing programmes give persons with a missing background value a category of their own "
    "(dummy coding). Unless those persons are like the rest, that shifts the means of the other "
    "categories. Joint conditioning draws the missing values together with ability instead."
)
_CAVEAT = (
    "Joint conditioning assumes that a value is missing at random, given the other variables and "
    "the answers. The data cannot tell whether that is so. Both methods assume the fitted model."
)


def background_page(
    subgroups: pd.DataFrame, verdict: Sequence[str], ability_sd: float, replications: int
) -> str:
    """`subgroups` is the tidy table of the advice."""
    note = (
        f"Shift is dummy coding less joint conditioning, on a scale whose SD is {ability_sd:.2f}. "
        f"Its SE is from {replications} bootstrap samples."
    )
    shown = subgroups[subgroups["n"] >= _SMALLEST_SHOWN]
    if len(shown) < len(subgroups):
        note += f" Subgroups of fewer than {_SMALLEST_SHOWN} persons are not shown."
    rows = [_row(subgroup) for subgroup in shown.to_dict("records")]
    table = Table("subgroups", "Subgroup means", ["Subgroup"], _COLUMNS, rows, note)
    blocks: list[Block] = [*verdict, _EXPLANATION, Notice(_CAVEAT)]
    blocks += [table, shift_chart(shown)] if rows else [note]
    title = "Do missing background values shift the subgroup means?"
    return to_html(Section("advice", title, blocks))


def _row(subgroup: dict) -> Row:
    counts = Number(subgroup["n"], 0), Number(100 * subgroup["missing_rate"], 1)
    numbers = (Number(subgroup[name]) for name in ("dummy", "joint", "shift", "se"))
    badge = Badge(Verdict.FAILS, "Shifted") if subgroup["detected"] else "no shift detected"
    return Row([str(subgroup["level"])], [*counts, *numbers, badge], subgroup["variable"])
