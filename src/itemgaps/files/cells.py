"""One column of a user's table as distinct texts, or as numbers."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.dataset import Factor
from itemgaps.data.grouped import blocks, totals
from itemgaps.errors import InputError
from itemgaps.wording import option

NOT_ADMINISTERED = -3
EMPTY = -4
"""An empty cell or absent pair, before it is known which kind of gap it is."""

BLANKS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "#null!"})
"""What R, SPSS, pandas and spreadsheets write for an empty cell, in lower case."""

SEEN_COMMA = "comma, as seen in the file"
"""The decimal mark of a file that shows decimal commas, where the user has not said."""

_SMALL = tuple(map(str, range(100)))
_FEW_LEVELS = 10
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]*,\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def text_of(value: Any) -> str:
    """A cell as it would be typed: 7.0 is "7", and True is "TRUE" as in R."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).upper() if isinstance(value, bool) else str(value).strip()


def composed(text: str) -> str:
    """Text in one Unicode form: a Mac may write é as an e and an accent."""
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """One spelling for a score or code: "9.0", "9,0" and "09" are "9", and "Yes" is "yes"."""
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-").casefold()
    if _NUMBER.fullmatch(text):
        return text_of(float(text.replace(",", ".")))
    return "" if text in BLANKS else text


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def distinct(column: pd.Series) -> Factor:
    """The column's texts in the order in which they appear. An empty cell has no level."""
    if isinstance(column.array, pd.arrays.ArrowStringArray):
        return distinct_texts(column.array.__arrow_array__().dictionary_encode())
    try:
        codes, values = pd.factorize(column.values if column.dtype.kind in "iufb" else column)
    except TypeError:  # cells that hold lists
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    if column.dtype.kind in "iu":
        return Factor(codes, tuple(map(str, values.tolist())))
    return relabel(codes, list(map(text_of, values.tolist())))


def distinct_texts(cells: pa.ChunkedArray) -> Factor:
    """`distinct` for Arrow's coded text, whose dictionaries are in the order of appearance."""
    encoded = cells.combine_chunks()
    codes = (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()
    given = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()
    joined = "".join(given)
    if joined.isascii() and joined.split() == [joined] and all(given):  # as ids are
        return Factor(codes, tuple(given))
    return relabel(codes, list(map(str.strip, given)))


def narrowed(cells: Factor) -> Factor:
    """A byte a cell, where there are few levels."""
    few = len(cells.levels) <= len(_SMALL)
    return Factor(cells.codes.astype(np.int8, copy=False), cells.levels) if few else cells


def small_integers(column: pd.Series) -> Factor | None:
    """A numeric column of scores and codes from 0 to 99 as its own codes, which needs no hashing.

    Its levels run up to its largest value, whether they occur or not.
    """
    if column.dtype.kind not in "if":
        return None
    plain = isinstance(column.dtype, np.dtype)
    values = column.values if plain else column.to_numpy(np.float64, na_value=np.nan)
    if float(values[0]) % 1 > 0:  # a measurement shows itself at once
        return None
    whole = np.fmax(values, -1) if values.dtype.kind == "f" else values
    if not 0 <= (top := whole.max()) < len(_SMALL) or (values < 0).any():
        return None
    codes = whole.astype(np.int8)
    if whole is not values and (codes != whole).any():
        return None
    return Factor(codes, _SMALL[: int(top) + 1])


def level_counts(cells: Factor) -> dict[str, int]:
    """How often each level occurs, if at all. For a few levels, comparing beats `bincount`."""
    if len(cells.levels) <= _FEW_LEVELS:
        counts = [int(np.count_nonzero(cells.codes == k)) for k in range(len(cells.levels))]
    else:
        counts = totals(cells.codes + 1, len(cells.levels) + 1)[1:].tolist()
    return {text: n for text, n in zip(cells.levels, counts, strict=True) if n}


def recoded(codes: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """`meanings[codes]` as int8, for codes from -1 on. Bytes translate five times as quickly."""
    if codes.dtype != np.int8:
        return meanings[codes]
    table = meanings.tobytes().ljust(256, meanings[-1:].tobytes())
    return np.frombuffer(codes.tobytes().translate(table), np.int8)


def relabel(codes: np.ndarray, texts: list[str]) -> Factor:
    """A factor in which texts that differ only in Unicode form share a level. "" is missing."""
    if not "".join(texts).isascii():
        first: dict[str, str] = {}
        texts = [first.setdefault(unicodedata.normalize("NFKC", t), composed(t)) for t in texts]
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
    rank = np.array([*np.argsort(order).tolist(), *range(NOT_ADMINISTERED, 0)], dtype=np.int32)
    return Factor(rank[factor.codes], tuple(levels[k] for k in order))


def plain_numbers(column: pd.Series, decimal: str | None = None) -> np.ndarray | None:
    """The column as floats, if every cell is empty or a number with a decimal point."""
    if column.dtype.kind in "iufb":
        plain = isinstance(column.dtype, np.dtype)
        return column.values.astype(float) if plain else column.to_numpy(float, na_value=np.nan)
    if isinstance(column.dtype, pd.StringDtype) and decimal in (None, "."):
        with suppress(pa.ArrowInvalid):
            cells = pa.array(column)
            cells[:1].cast(pa.float64())  # a cast of text is slow to fail
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def decimal_mark(cells: Iterable[str], semicolons: bool = False) -> str | None:
    """SEEN_COMMA if these cells show decimal commas, which 1,234 does only among semicolons."""
    commas = [cell for cell in map(str.strip, cells) if _DECIMAL_COMMA.fullmatch(cell)]
    plain = any(semicolons or not _THOUSANDS.fullmatch(cell) for cell in commas)
    return SEEN_COMMA if plain else None


def _column_mark(cells: pd.Series, name: str, decimal: str | None) -> str:
    """The decimal mark of one column. Where 1,234 or 1.234 may be either, the user must say."""
    if decimal in (".", ","):
        return decimal
    usual, other = (",", ".") if decimal == SEEN_COMMA else (".", ",")
    marked = cells[cells.str.contains(other, regex=False)]
    if marked.empty or marked.str.contains(rf"[{other}]\d{{3}}[.,]").any():
        return usual
    if not marked.str.fullmatch(_THOUSANDS.pattern).all():
        return other
    raise InputError(
        f"Column {name!r} holds {marked.iloc[0]!r}, where the {other!r} could mark decimals or "
        f"thousands. Give the decimal mark: {option('decimal', ',')} or {option('decimal', '.')}"
    )


def parse_numbers(texts: list[str], name: str, decimal: str | None) -> np.ndarray:
    """Each text as a float, or NaN where it is no number."""
    if decimal in (None, "."):
        with suppress(pa.ArrowInvalid):
            plain = pa.array([text or None for text in texts], pa.string()).cast(pa.float64())
            return plain.to_numpy(zero_copy_only=False, writable=True)
    cells = pd.Series(texts, dtype="str").str.replace("\N{MINUS SIGN}", "-")
    decimal = _column_mark(cells, name, decimal)
    group, mark = (".", ",") if decimal == "," else (",", ".")
    between = f"[{group} '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
    grouped = cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d+)?")
    if decimal == "," and (cells.str.contains(".", regex=False) & ~grouped).any():
        grouped &= False  # this column has decimal points after all
    cells = cells.mask(grouped, cells.str.replace(between, "", regex=True)).str.replace(mark, ".")
    if (numbers := plain_numbers(cells)) is not None:
        return numbers
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


def to_numbers(column: pd.Series, name: str, decimal: str | None = None) -> np.ndarray:
    """The column as floats, NaN where it is empty. Text is refused."""
    if (numbers := plain_numbers(column, decimal)) is not None:
        return numbers
    cells = distinct(column)
    numbers = parse_numbers(list(cells.levels), name, decimal)
    for k in np.flatnonzero(np.isnan(numbers)):
        if canonical(cells.levels[k]):
            raise InputError(f"Column {name!r} must hold numbers, but has {cells.levels[k]!r}.")
    return np.append(numbers, np.nan)[cells.codes]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The combinations of two columns' codes, numbered in the order in which they appear."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 2) + second)[0]


def count_pairs(first: Factor, second: Factor) -> int:
    """How many combinations of two columns occur."""
    width = len(second.levels) + 1
    cells = (len(first.levels) + 1) * width

    def keys(rows: slice) -> np.ndarray:
        return (first.codes[rows].astype(np.int64) + 1) * width + second.codes[rows] + 1

    if cells > 32 * len(first):
        return 1 + int(np.count_nonzero(np.diff(np.sort(keys(slice(None))))))
    seen = np.zeros(cells, dtype=bool)
    for rows in blocks(len(first)):
        seen[keys(rows)] = True
    return int(np.count_nonzero(seen))


def combine(factors: list[Factor]) -> Factor:
    """One id from several columns, such as "school/student". It is missing where any part is."""
    if len(factors) == 1:
        return factors[0]
    key = reduce(crossed, [factor.codes for factor in factors])
    rows, parts = first_rows(key), []
    for factor in factors:
        escaped = [text.replace("\\", "\\\\").replace("/", "\\/") for text in factor.levels]
        parts.append(np.array([*escaped, ""], dtype=object)[factor.codes[rows]].tolist())
    return relabel(key, ["/".join(row) if all(row) else "" for row in zip(*parts, strict=True)])


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row of each of the codes 0, 1, ..., all of which must occur."""
    first = np.zeros(codes.max(initial=-1) + 1, dtype=np.intp)
    for rows in reversed(blocks(len(codes))):
        first[codes[rows][::-1]] = np.arange(rows.start, rows.stop)[::-1]
    return first
