"""The item checks in the result of `calibrate`: their JSON and their printed tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.own_data.checks.direction import reversal_hint
from itemgaps.own_data.checks.item_checks import ItemChecks
from itemgaps.result import Block
from itemgaps.wording import option

_MOST_FINDINGS, _MOST_GROUPS = 24, 8


def opening(checks: ItemChecks) -> str:
    """Which items need a look, and why."""
    findings = checks.findings[:_MOST_FINDINGS]
    if more := len(checks.findings) - len(findings):
        findings.append(f"... and {more:,} more findings, which the JSON and the page have.")
    return "\n- ".join([checks.headline, *findings, *_hints(checks)])


def _hints(checks: ItemChecks) -> Iterator[str]:
    against = [flag.item for flag in checks.flags if flag.kind == "reversed"]
    if against and not checks.unnamed_scales:
        yield reversal_hint(bool(np.isin(against, checks.fit.items.names[checks.turned]).all()))
    if differing := [flag for flag in checks.flags if flag.kind == "group"]:
        largest = max(differing, key=lambda flag: flag.size)
        free = option("free", f"{largest.item}={largest.group}")
        yield f"To give an item parameters of its own in a group, add {free}."


def check_blocks(checks: ItemChecks) -> Iterator[Block]:
    """The tables. One person's answers say nothing about the items."""
    if checks.fit.data.n_persons == 1:
        return
    table = checks.statistics[checks.measuring]
    if checks.flags:
        table = table.assign(look=[", ".join(kinds) for kinds in _kinds(checks, table["item"])])
    yield table.round(3)
    if len(checks.fit.membership.levels) > _MOST_GROUPS:
        yield "The JSON has each item's RMSD and MD in each group."
    elif len(checks.by_group):
        wide = checks.group_columns[checks.measuring]
        wide.columns = [f"{name}_{group}" for name, group in wide.columns]
        yield (wide.round(3) + 0.0).reset_index(names="item")
    if checks.options:
        described = checks.options.described()
        yield pd.DataFrame(described.items(), columns=["item", "options: share (mean ability)"])
        yield "* marks the key. Ability is measured by the other items."


def item_entries(checks: ItemChecks) -> dict[str, dict[str, Any]]:
    """What the JSON says of each item beside its parameters."""
    table = checks.statistics
    entries = dict(zip(table["item"].tolist(), _records(table), strict=True))
    parts = [("groups", "group", checks.by_group)] if checks.sample.groups else []
    parts += [("options", "option", checks.options.frame())] if checks.options else []
    for heading, column, frame in parts:
        for item, record in zip(frame["item"].tolist(), _records(frame), strict=True):
            entries[item].setdefault(heading, {})[record.pop(column)] = record
    return entries


def flag_frame(checks: ItemChecks) -> pd.DataFrame:
    rows = [(flag.item, flag.kind, flag.group, str(flag)) for flag in checks.flags]
    return pd.DataFrame(rows, columns=["item", "kind", "group", "text"])


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    names = frame.columns[1:].tolist()
    rows = zip(*(frame[name].tolist() for name in names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _kinds(checks: ItemChecks, items: pd.Series) -> list[dict[str, None]]:
    kinds: dict[str, dict[str, None]] = {item: {} for item in items.tolist()}
    for flag in checks.flags:
        kinds[flag.item][flag.kind] = None
    return list(kinds.values())
