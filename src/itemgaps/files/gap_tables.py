"""Tables of a file's responses and gaps: by item, person, group and background variable."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.grouped import totals
from itemgaps.data.layout import select_columns
from itemgaps.errors import InputError
from itemgaps.files.guess.names import BOOKLET, named
from itemgaps.files.loaded import Loaded
from itemgaps.formula.coding import as_factor
from itemgaps.options import Names
from itemgaps.wording import option


def with_every_column_counted(loaded: Loaded) -> Loaded:
    """The file with the gaps of all its columns. Only those that may be booklets are kept."""
    counted, kept = {}, []
    for column in loaded.other_columns():
        counted[column.name] = column.covariate.tally()
        if BOOKLET.fullmatch(column.name):
            kept.append(column)
    return replace(loaded.with_columns(kept), counted=counted)


def gap_tables(loaded: Loaded, by: Names) -> dict[str, pd.DataFrame]:
    """The four tables. The groups are those of the columns `by`, and the booklets."""
    data = loaded.gaps.recorded
    counts = {level: loaded.counts(level) for level in ("person", "item")}
    values = data.score.clip(min=0)
    if data.lowest is not None:
        values = (values + data.lowest[data.item]) * data.observed
    for level, size in (("person", data.n_persons), ("item", data.n_items)):
        counts[level]["mean_score"] = totals(getattr(data, level), size, values)
    names = select_columns(by, [*data.persons, *data.items, *data.responses])
    forms = named(BOOKLET, data.persons)
    booklets = loaded.booklets or [n for n in forms if len(as_factor(data.persons[n]).levels) > 1]
    groups = [_by_group(loaded, name, counts) for name in dict.fromkeys([*names, *booklets])]
    background = [
        {"variable": name, "n": n, **gaps, "gap_rate": sum(gaps.values()) / n}
        for name, (n, gaps, _) in loaded.tallies.items()
    ]
    return {
        "items": _table({"item": loaded.roles.item_names}, counts["item"]),
        "persons": _table({"person": loaded.roles.person.levels}, counts["person"]),
        "groups": pd.concat(groups, ignore_index=True) if groups else pd.DataFrame(),
        "background": pd.DataFrame(background),
    }


def _table(labels: Mapping[str, Any], counts: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The counts, the mean score, and the share of administered responses that are gaps."""
    table = pd.DataFrame({**labels, **counts})
    gaps = table["omitted"] + table["not_reached"]
    table["mean_score"] /= table["observed"]
    return table.assign(gap_rate=gaps / (gaps + table["observed"]))


def _by_group(loaded: Loaded, name: str, counts: Mapping[str, Mapping]) -> pd.DataFrame:
    data = loaded.gaps.recorded
    if name in data.responses:
        raise InputError(f"{option('by', name)} must have one value for each person, or each item.")
    level, table = ("person", data.persons) if name in data.persons else ("item", data.items)
    factor = as_factor(table[name])
    levels = [*factor.levels, "(missing)"]
    codes = np.where(factor.codes < 0, len(factor.levels), factor.codes)
    sums = {k: np.bincount(codes, n, len(levels)).astype(int) for k, n in counts[level].items()}
    sizes = np.bincount(codes, minlength=len(levels))
    return _table({"variable": name, "level": levels, "n": sizes}, sums)[sizes > 0]
