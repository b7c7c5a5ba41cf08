"""Background columns as numbers or categories, with their gaps."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemgaps.data.dataset import OMITTED, Column, Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import (
    EMPTY,
    NOT_ADMINISTERED,
    composed,
    is_number,
    ordered,
    parse_numbers,
    text_of,
    to_numbers,
)
from itemgaps.files.codes import KINDS, OPTION_OF_KIND, GapCodes, kind_of
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.codes import category_of, is_an_id, may_be_negative, piles_of_codes
from itemgaps.files.guess.labels import gap_of_label
from itemgaps.wording import counted, option, some

_FEWEST_NUMBERS = 2


class Tally(NamedTuple):
    """What is reported of a column: its length, its gaps of each kind, and any doubt."""

    n: int
    gaps: dict[str, int]
    doubt: str


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column, with the kind of gap in each row (0 where there is a value).

    `doubt` is the question to ask before it is used, if some of its values may be codes: the
    `suspects`.
    """

    values: Column
    gaps: np.ndarray
    doubt: str = ""
    suspects: tuple[float, ...] = ()

    @property
    def not_asked(self) -> np.ndarray:
        """True where a code or a label says that the question does not apply or was not put."""
        return self.gaps == NOT_ADMINISTERED

    def __getitem__(self, rows: np.ndarray) -> "Covariate":
        return Covariate(self.values[rows], self.gaps[rows])

    def padded(self, rows: np.ndarray) -> "Covariate":
        """The given rows, and a gap where a row is -1."""
        gaps = np.append(self.gaps, np.int8(OMITTED))[rows]
        return Covariate(padded(self.values, rows), gaps)

    def tally(self) -> Tally:
        gaps = {name: int(np.count_nonzero(self.gaps == kind)) for name, kind in KINDS.items()}
        return Tally(len(self.gaps), gaps, self.doubt)


def padded(column: Column, rows: np.ndarray) -> Column:
    """The given rows of a column, and a missing value where a row is -1."""
    if isinstance(column, Factor):
        return Factor(np.append(column.codes, np.int32(OMITTED))[rows], column.levels)
    return np.append(column, np.nan)[rows]


def read_covariate(source: Source, name: str, codes: GapCodes, *, label: bool = False) -> Covariate:
    """A column that the user has named, in a table with a row a person."""
    source.check_used([name])
    return checked(read_column(source, name, codes, label=label), name, codes)


def read_column(
    source: Source, name: str, codes: GapCodes, *, label: bool, strict: bool = True
) -> Covariate:
    """A column less its declared gaps. A `label` is categories whatever it holds.

    Unless `strict`, a column that mixes numbers and text is categories too.
    """
    dtype, own = source.dtype(name), codes.of_covariate(source, name)
    categorical = isinstance(dtype, pd.CategoricalDtype)
    as_categories = label or categorical
    if not as_categories and dtype.kind != "b":
        numbers = source.numbers(name)
        if numbers is not None:
            _check_finite(name, numbers, strict)
            gaps = np.isnan(numbers) * np.int8(OMITTED)
            for code in filter(is_number, own):
                gaps[numbers == float(code)] = own[code]
            return Covariate(np.where(gaps == 0, numbers, np.nan) if gaps.any() else numbers, gaps)
    cells = source.cells(name)
    if label and not own and dtype.kind in "iu":
        return Covariate(ordered(cells), (cells.codes < 0) * np.int8(OMITTED))
    kinds = np.array([*(kind_of(text, own) or 0 for text in cells.levels), EMPTY], dtype=np.int8)
    kinds[kinds == EMPTY] = OMITTED
    numbers = None if as_categories else _numbers(cells, kinds, name, source.decimal, strict)
    if numbers is not None:
        _check_finite(name, numbers, strict)
        return Covariate(numbers, kinds)[cells.codes]
    factor = _categories(dtype, cells, kinds)
    if strict and not as_categories:
        check_spelling(name, factor.levels, f"write factor({name}) in a formula")
    return Covariate(factor, kinds[cells.codes])


def checked(covariate: Covariate, name: str, codes: GapCodes, *, strict: bool = True) -> Covariate:
    """Ask about values that may be codes for gaps. Unless `strict`, only keep the question."""
    if codes.is_settled(name):
        return covariate
    values = covariate.values[covariate.gaps == 0] if covariate.gaps.any() else covariate.values
    if isinstance(values, Factor):
        if not all(map(is_number, values.levels)):
            return covariate
        values = np.array([float(text.replace(",", ".")) for text in values.levels])[values.codes]
    declared = [float(code) for code in codes.general if is_number(code)]
    if is_an_id(name, values) or not (piles := piles_of_codes(values, declared)):
        return covariate
    texts = list(map(text_of, piles))
    entries: dict[str, list[str]] = {}
    for text in texts:
        kind = OPTION_OF_KIND[codes.general.get(text, OMITTED)]
        entries.setdefault(kind, []).append(f"{name}={text}")
    as_gaps = " and ".join(option(kind, ",".join(own)) for kind, own in entries.items())
    doubt = (
        f"Column {name!r} holds {some(texts)} ({counted(np.isin(values, piles).sum(), 'time')}), "
        f"out of line with its other values. For a gap, add {as_gaps}; for a value, "
        f"{option('omitted', f'{name}=')}."
    )
    if strict:
        raise InputError(doubt)
    return replace(covariate, doubt=doubt, suspects=tuple(piles))


def read_numbers(source: Source, name: str, codes: GapCodes) -> np.ndarray:
    """A column that must hold numbers, with NaN for its gaps."""
    values = read_covariate(source, name, codes).values
    if isinstance(values, Factor):
        return np.where(values.codes < 0, np.nan, to_numbers(source.column(name), name))
    return values


def _categories(dtype: object, cells: Factor, kinds: np.ndarray) -> Factor:
    """The levels that are no gaps, sorted, or in the order of a pandas categorical."""
    kept = np.flatnonzero(kinds == 0)
    categorical = isinstance(dtype, pd.CategoricalDtype)
    if isinstance(dtype, pd.CategoricalDtype):
        place = {composed(text_of(c)): k for k, c in enumerate(dtype.categories.tolist())}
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
    negative = [texts[k] for k in stray.tolist() if may_be_negative(texts[k])]
    if strict and negative and len(stray) < len(texts):
        raise InputError(
            f"Column {name!r} holds numbers, but also {negative[0]!r}. Write a negative number as "
            f"-1.5. For categories, write factor({name}) in a formula, or start each with a letter."
        )
    if strict and len(texts) - len(stray) >= max(len(stray) + 1, _FEWEST_NUMBERS):
        text, count = texts[stray[0]], np.count_nonzero(cells.codes == kept[stray[0]])
        kind = OPTION_OF_KIND[gap_of_label(text) or OMITTED]
        raise InputError(
            f"Column {name!r} holds numbers, but also {text!r} ({counted(count, 'time')}). Correct "
            f"it, or if it marks a gap, add {option(kind, f'{name}={text}')}. For categories, "
            f"write factor({name}) in a formula, or start each with a letter."
        )
    return None


def check_spelling(name: str, levels: tuple[str, ...], to_keep: str) -> None:
    """Refuse categories that differ by a slip, and say what `to_keep` them apart takes."""
    seen: dict[str, str] = {}
    for level in levels:
        if len(level) > 1 and (first := seen.setdefault(category_of(level), level)) != level:
            raise InputError(
                f"Column {name!r} holds both {first!r} and {level!r}. Spell one "
                f"category one way, or {to_keep} to keep them apart."
            )
