"""What `summarise` pools over: plausible values in one table, or one table an imputation."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import read_numbers
from itemgaps.files.draw_reader import DrawReader
from itemgaps.files.draw_sets import DrawSets
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.write import suffix_of
from itemgaps.files.guess.draws import numbers_copies
from itemgaps.files.guess.names import IMPUTATION, ITEM, MAYBE_IMPUTATION, named
from itemgaps.files.person_scores import FROM_ITEMS, with_scores
from itemgaps.files.summary_request import Request
from itemgaps.wording import option


def tables_of(data: Any) -> list[Data | Source]:
    """The tables in a frame, a file, a folder, a list of those, or a result of pv or impute."""
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        files = [path for path in Path(data).glob("*_[0-9]*") if suffix_of(path)]
        if len({re.sub(r"_\d+\.", ".", path.name) for path in files}) != 1:
            raise InputError(f"{data} does not hold one numbered set of files. Name the files.")
        return [*sorted(files, key=lambda path: (len(path.name), path.name))]
    if isinstance(data, pd.DataFrame | Source | str | os.PathLike):
        return [data]
    if not isinstance(data, Iterable):
        return [getattr(data, "frame", data)]
    return [table for entry in getattr(data, "sources", data) for table in tables_of(entry)]


def readers(
    tables: Sequence[Data | Source], request: Request, layout: Layout
) -> Iterator[DrawReader]:
    """A reader of each imputation or of the plausible values, taking one table at a time."""
    if not tables:
        raise InputError("There is no table to summarise.")
    kinds = set()
    for entry in tables:
        parts = _unstacked(read_table(entry, layout))
        several = len(tables) * len(parts) > 1
        for part in parts:
            reader = _reader(part, request, layout, several)
            kinds.add((reader.table.n_rows, len(reader.designs), *reader.outcomes))
            if several and (len(kinds) > 1 or any(own[1:] for own in reader.outcomes.values())):
                raise InputError(
                    "Several tables are pooled as imputations of one: each needs the same persons "
                    f"and columns, and {option('values')} must name one column."
                )
            yield reader


def _unstacked(table: Source) -> list[Source]:
    """The imputations that mice, Stata or SPSS stack in one table. Number 0 is the original."""
    names = named(IMPUTATION, table.names) or [
        name for name in named(MAYBE_IMPUTATION, table.names) if numbers_copies(table, name)
    ]
    if not names:
        return [table]
    number = read_numbers(table, names[0], GapCodes({}, {names[0]: {}}))
    if not (number > 0).any():
        raise InputError(f"{names[0]!r} numbers no imputation in {table.title}.")
    if np.sum(number == 0) > np.sum(number == np.nanmax(number)):
        raise InputError(
            f"The imputations that {names[0]} numbers have fewer rows than the original, so they "
            "lack the complete persons. Save each in full, as Stata's `mi convert flong` does."
        )
    columns = table.columns.drop(names[:1])
    notes = (*table.notes, f"The imputations that {names[0]} numbers are pooled.")
    parts = (np.flatnonzero(number == m) for m in np.unique(number[number > 0]))
    return [replace(table, columns=columns.take(rows), notes=notes) for rows in parts]


def _reader(table: Source, request: Request, layout: Layout, imputed: bool) -> DrawReader:
    """The outcome is among the table's columns, or else is computed from its items."""
    sets, wanted = DrawSets(table), listed(request.values) or listed(request.response)
    scaled = bool(layout.scales or listed(request.reverse)) or layout.item_table is not None
    if imputed and not wanted and not scaled:
        wanted = ["score"]
    kind = wanted[0] if len(wanted) == 1 and wanted[0] in FROM_ITEMS else None
    if not (_holds_items(table, kind, layout) if kind else scaled and not sets.plausible):
        outcomes = sets.outcomes(kind or request.values, request.response)
        return DrawReader(sets, outcomes, request, layout)
    table, scales = with_scores(table, kind, request, layout)
    sets, computed = DrawSets(table), [*scales] or [kind or "score"]
    if wanted and {*wanted} <= {*computed}:
        outcomes = {name: [name] for name in wanted}
    elif not kind and (request.values or request.response in sets.names):
        outcomes = sets.outcomes(request.values, request.response)
    else:
        outcomes = {name: [name] for name in computed}
    return DrawReader(sets, outcomes, request, layout, scales, computed)


def _holds_items(table: Source, outcome: str, layout: Layout) -> bool:
    long = layout.item or named(ITEM, table.names)
    return bool(long or layout.items or layout.scales) or outcome not in table.names
