"""One column of a user's table as distinct texts, or as numbers."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError

BLANKS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "#null!"})
"""What R, SPSS, pandas and spreadsheets write for an empty cell, in lower case."""

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def text_of(value: Any) -> str:
    """A cell as it would be typed: 7.0 is "7"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """One spelling for a score or code: "9.0", "9,0" and "09" are "9", and "Yes" is "yes"."""
    text = text.strip().replace("\N{MINUS SIGN}", "-").casefold()
    if _NUMBER.fullmatch(text):
        return text_of(float(text.replace(",", ".")))
    return "" if text in BLANKS else text


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def distinct(column: pd.Series) -> Factor:
    """The column's texts in the order in which they appear. An empty cell has no level."""
    codes, values = pd.factorize(column.array)
    plain = column.dtype.kind in "iu"
    texts = list(map(str if plain else text_of, values.tolist()))
    return Factor(codes, tuple(texts)) if plain else relabel(codes, texts)


def relabel(codes: np.ndarray, texts: list[str]) -> Factor:
    """A factor in which equal texts share a level, and empty text is missing."""
    position = {text: k for k, text in enumerate(dict.fromkeys(filter(None, texts)))}
    if len(position) < len(texts):
        codes = np.array([*(position.get(text, -1) for text in texts), -1])[codes]
    return Factor(codes, tuple(position))


def ordered(factor: Factor) -> Factor:
    """The levels as R would sort them: numbers by size, and text by the alphabet."""
    levels = factor.levels
    keys: list[Any]
    try:
        keys = list(map(float, levels))
    except ValueError:
        keys = [(level.casefold(), level.swapcase()) for level in levels]
    order = sorted(range(len(levels)), key=keys.__getitem__)
    rank = np.append(np.argsort(order), -1)
    codes = np.where(factor.codes < 0, factor.codes, rank[np.maximum(factor.codes, -1)])
    return Factor(codes.astype(np.int32), tuple(levels[k] for k in order))


def plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as floats, if every cell is empty or a number with a decimal point."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    if isinstance(column.dtype, pd.StringDtype):
        with suppress(pa.ArrowInvalid):
            cells = pa.array(column)
            cells[:1].cast(pa.float64())  # a cast of text is slow to fail
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def parse_numbers(texts: list[str], name: str, decimal: str | None) -> np.ndarray:
    """Each text as a float, or NaN where it is no number."""
    cells = pd.Series(texts, dtype="str").str.replace("\N{MINUS SIGN}", "-")
    commas = cells[cells.str.contains(",", regex=False)]
    if decimal is None and len(commas) and commas.str.fullmatch(_THOUSANDS.pattern).all():
        raise InputError(
            f"Column {name!r} holds {commas.iloc[0]!r}, where the comma could mark decimals or "
            "thousands. Give the decimal mark: --decimal , or --decimal ."
        )
    group, mark = (",", r"\.") if decimal == "." or commas.empty else (r"\.", ",")
    grouped = cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{group} '\xa0]\d{{3}})+({mark}\d+)?")
    cells = cells.mask(grouped, cells.str.replace(rf"[{group} '\xa0]", "", regex=True))
    if decimal != ".":
        cells = cells.str.replace(",", ".")
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


def to_numbers(column: pd.Series, name: str, decimal: str | None = None) -> np.ndarray:
    """The column as floats, NaN where it is empty. Text is refused."""
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    cells = distinct(column)
    numbers = parse_numbers(list(cells.levels), name, decimal)
    for k in np.flatnonzero(np.isnan(numbers)):
        if canonical(cells.levels[k]):
            raise InputError(f"Column {name!r} must hold numbers, but has {cells.levels[k]!r}.")
    return np.append(numbers, np.nan)[cells.codes]


def combine(factors: list[Factor]) -> Factor:
    """One id from several columns, such as "school/student". It is missing where any part is."""
    if len(factors) == 1:
        return factors[0]
    key = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in factors:
        key = pd.factorize(key * (len(factor.levels) + 1) + factor.codes + 1)[0]
    parts = [[(*f.levels, "")[k] for k in f.codes[first_rows(key)].tolist()] for f in factors]
    escaped = [[text.replace("\\", "\\\\").replace("/", "\\/") for text in p] for p in parts]
    return relabel(key, ["/".join(row) if all(row) else "" for row in zip(*escaped, strict=True)])


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row of each of the codes 0, 1, ..., all of which must occur."""
    first = np.zeros(codes.max(initial=-1) + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return first
