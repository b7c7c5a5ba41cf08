"""Background columns as numbers or categories, with their gaps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemgaps.data.dataset import OMITTED, Column, Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import (
    is_number,
    ordered,
    parse_numbers,
    plain_numbers,
    text_of,
    to_numbers,
)
from itemgaps.files.codes import EMPTY, KINDS, GapCodes, declared_gaps, kind_of
from itemgaps.files.formats.source import Source
from itemgaps.wording import counted, some

_NINES = re.compile(r"-?9+[6-9]?|-9")
_FEWEST_NUMBERS = 2
_USUAL_GAP_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column, with the kind of gap in each row (0 where there is a value)."""

    values: Column
    gaps: np.ndarray
    notes: tuple[str, ...] = ()

    def __getitem__(self, rows: np.ndarray) -> "Covariate":
        return Covariate(self.values[rows], self.gaps[rows], self.notes)

    def padded(self, rows: np.ndarray) -> "Covariate":
        """The given rows, and a gap where a row is -1."""
        gaps = np.append(self.gaps, np.int8(OMITTED))[rows]
        return Covariate(padded(self.values, rows), gaps, self.notes)

    def gap_counts(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(self.gaps == kind)) for name, kind in KINDS.items()}


def padded(column: Column, rows: np.ndarray) -> Column:
    """The given rows of a column, and a missing value where a row is -1."""
    if isinstance(column, Factor):
        return Factor(np.append(column.codes, np.int32(OMITTED))[rows], column.levels)
    return np.append(column, np.nan)[rows]


def read_covariate(
    source: Source, name: str, codes: GapCodes, *, label: bool = False, strict: bool = True
) -> Covariate:
    """Read a column. A `label` is categories whatever it holds.

    Unless `strict`, a column that mixes numbers and text is categories too, and a likely code
    for a gap does not stop the run.
    """
    covariate = _read(source, name, codes, label, strict)
    if isinstance(covariate.values, Factor) or codes.by_column.get(name) == {}:
        return covariate
    stop = strict and name not in codes.by_column
    notes = _check_codes(name, covariate.values[covariate.gaps == 0], stop)
    return replace(covariate, notes=(*covariate.notes, *notes))


def _read(source: Source, name: str, codes: GapCodes, label: bool, strict: bool) -> Covariate:
    column = source.column(name)
    own = {**declared_gaps(source, name), **codes.by_column.get(name, {})}
    general = {} if name in codes.by_column else codes.general
    shared = {code: kind for code, kind in general.items() if is_number(code) and code not in own}
    own = {code: kind for code, kind in general.items() if not is_number(code)} | own
    as_categories = label or isinstance(column.dtype, pd.CategoricalDtype)
    if not as_categories and column.dtype.kind != "b":
        numbers = plain_numbers(column, source.decimal)
        if numbers is not None:
            _check_finite(name, numbers, strict)
            return _numeric(name, numbers, np.isnan(numbers) * np.int8(OMITTED), own, shared)
    cells = source.cells(name)
    if label and not own and not shared and column.dtype.kind in "iu":
        return Covariate(ordered(cells), (cells.codes < 0) * np.int8(OMITTED))
    kinds = np.array([*(kind_of(text, own) or 0 for text in cells.levels), EMPTY], dtype=np.int8)
    kinds[kinds == EMPTY] = OMITTED
    notes: tuple[str, ...] = ()
    if shared or not as_categories:
        numbers = _numbers(cells, kinds, name, source.decimal, strict and not as_categories)
        if numbers is not None:
            _check_finite(name, numbers, strict and not as_categories)
            levels = _numeric(name, numbers, kinds, {}, shared)
            if not as_categories:
                return levels[cells.codes]
            kinds, notes = levels.gaps, levels.notes
    factor = _categories(column, cells, kinds)
    if strict and not as_categories:
        _check_spelling(name, factor.levels)
    return Covariate(factor, kinds[cells.codes], notes)


def read_numbers(source: Source, name: str, codes: GapCodes) -> np.ndarray:
    """A column that must hold numbers, with NaN for its gaps."""
    values = read_covariate(source, name, codes).values
    if isinstance(values, Factor):
        return np.where(values.codes < 0, np.nan, to_numbers(source.column(name), name))
    return values


def _categories(column: pd.Series, cells: Factor, kinds: np.ndarray) -> Factor:
    """The levels that are no gaps, sorted, or in the order of a pandas categorical."""
    kept = np.flatnonzero(kinds == 0)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if categorical:
        place = {text_of(level): k for k, level in enumerate(column.cat.categories.tolist())}
        kept = kept[np.argsort([place[cells.levels[k]] for k in kept])]
    recoded = kinds.astype(np.int32)
    recoded[kept] = np.arange(len(kept))
    factor = Factor(recoded[cells.codes], tuple(cells.levels[k] for k in kept.tolist()))
    return factor if categorical else ordered(factor)


def _check_finite(name: str, values: np.ndarray, strict: bool) -> None:
    if strict and np.isinf(values).any():
        raise InputError(f"Column {name!r} holds an infinite value. Correct it, or empty the cell.")


def _numbers(
    cells: Factor, kinds: np.ndarray, name: str, decimal: str | None, strict: bool
) -> np.ndarray | None:
    """The number of each level and NaN for a gap, or None for a column of text."""
    kept = np.flatnonzero(kinds == 0)
    texts = [cells.levels[k] for k in kept.tolist()]
    if texts and not any(text[-1].isdecimal() for text in texts):
        return None
    parsed = parse_numbers(texts, name, decimal if strict or decimal in (".", ",") else ",")
    stray = np.flatnonzero(np.isnan(parsed))
    if not len(stray):
        numbers = np.full(len(kinds), np.nan)
        numbers[kept] = parsed
        return numbers
    if strict and len(texts) - len(stray) >= max(len(stray) + 1, _FEWEST_NUMBERS):
        text, count = texts[stray[0]], np.count_nonzero(cells.codes == kept[stray[0]])
        raise InputError(
            f"Column {name!r} holds numbers, but also {text!r} ({counted(count, 'time')}). Correct "
            f"it, or if it marks a gap, use --omitted '{name}={text}'. For categories, write "
            f"factor({name}) in a formula, or start each with a letter."
        )
    return None


def _numeric(
    name: str,
    values: np.ndarray,
    gaps: np.ndarray,
    own: Mapping[str, int],
    shared: Mapping[str, int],
) -> Covariate:
    """Numbers less their codes. A code for all columns counts only where it stands apart."""
    for code in filter(is_number, own):
        gaps = np.where(values == float(code), np.int8(own[code]), gaps)
    notes = []
    plain = gaps == 0
    for code in shared:
        plain &= values != float(code)
    others = values if (complete := plain.all()) else values[plain]
    low, high = (others.min(), others.max()) if len(others) else (np.inf, -np.inf)
    for code, kind in shared.items():
        if (rows := values == float(code)).any():
            if low - 1 <= float(code) <= high + 1:
                notes.append(f"{code} in {name} is a value; for a gap say --omitted {name}={code}.")
            else:
                gaps = np.where(rows, np.int8(kind), gaps)
                notes.append(f"{code} in {name} is a gap; for a value say --omitted {name}=.")
    return Covariate(
        values if complete else np.where(gaps == 0, values, np.nan), gaps, tuple(notes)
    )


def stray_codes(values: np.ndarray) -> np.ndarray:
    """The values such as 99 or -9 that lie apart from the others, as only the codes of gaps do."""
    for sign in (1, -1) if len(values) else ():
        code = text_of(float(values.max() if sign > 0 else values.min()))
        if not _NINES.fullmatch(code):
            continue
        signed, end = sign * values, sign * float(code)
        # 96 to 99 are codes together, and so are 8 and 9.
        first = end - (3 if abs(end) > 9 else 1)
        rest = np.unique(signed[signed < first])
        if len(rest) < 2:
            continue
        distance = signed[signed >= first].min() - rest[-1]
        common = np.count_nonzero(signed >= first) >= max(3, _USUAL_GAP_RATE * len(values))
        on_a_scale = np.all(np.diff(rest) == 1) and common
        if distance > np.ptp(rest) or (on_a_scale and distance >= 3):
            return values[signed >= first]
    return values[:0]


def _check_codes(name: str, values: np.ndarray, stop: bool) -> list[str]:
    """Stop at a likely code that nobody has declared, or only note it."""
    if not len(strays := stray_codes(values)):
        return []
    codes = list(map(text_of, np.unique(strays).tolist()))
    found = (
        f"Column {name!r} holds {some(codes)} ({counted(len(strays), 'time')}), far from its other "
        f"values. For a gap, use --omitted {','.join(f'{name}={code}' for code in codes[-4:])}"
    )
    if stop:
        raise InputError(f"{found}; for a value, --omitted {name}=.")
    return [f"{found}."]


def _check_spelling(name: str, levels: tuple[str, ...]) -> None:
    seen: dict[str, str] = {}
    for level in levels:
        if len(level) > 1 and seen.setdefault(level.casefold(), level) != level:
            raise InputError(
                f"Column {name!r} holds both {seen[level.casefold()]!r} and {level!r}. Spell one "
                f"category one way, or write factor({name}) in a formula to keep them apart."
            )
