"""What every result can do: print, show itself in a notebook, and give its numbers."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from itemgaps.wording import printable

Block: TypeAlias = str | pd.DataFrame
"""A paragraph, or a table without its index."""

_MOST_ROWS = 200
_SMALLEST_P = 1e-4


class Result(ABC):
    """Subclasses are `@dataclass(frozen=True, eq=False, repr=False)`."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The printed page, from top to bottom."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The main numbers, one row each."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `to_json` writes. It may hold numpy values and frames."""

    def to_json(self) -> str:
        """Strict JSON, with null for a number that is missing or infinite."""
        return json.dumps(_plain(self.to_dict()), indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return printable("\n\n".join(_text(block) for block in self.blocks() if len(block)))

    def _repr_html_(self) -> str:
        return "\n".join(_html(block) for block in self.blocks() if len(block))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any, column: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if column == "p":
        return f"<{_SMALLEST_P}" if value < _SMALLEST_P else f"{value:.4f}"
    if column == "df":
        return f"{value:.1f}" if value < 1e6 else "inf"
    return f"{value:.3f}" if value == 0 or 1e-3 <= abs(value) < 1e7 else f"{value:.2e}"


def _shown(table: pd.DataFrame) -> tuple[dict[str, list[str]], str]:
    """The first rows as text, by column, and a line on the rest."""
    head = table.head(_MOST_ROWS)
    columns = {str(name): [_cell(v, name) for v in head[name].tolist()] for name in head}
    rest = len(table) - len(head)
    return columns, f"... and {rest:,} more rows, which the JSON and tidy() have" if rest else ""


def _text(block: Block) -> str:
    if isinstance(block, str):
        return block
    columns, rest = _shown(block)
    padded = []
    for (name, cells), dtype in zip(columns.items(), block.dtypes, strict=True):
        width = max(map(len, [name, *cells]))
        pad = str.rjust if pd.api.types.is_numeric_dtype(dtype) else str.ljust
        padded.append([pad(cell, width) for cell in (name, *cells)])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([*lines, rest]).rstrip()


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f'<p style="white-space: pre-wrap">{escape(block)}</p>'
    columns, rest = _shown(block)
    return pd.DataFrame(columns).to_html(index=False, border=0) + (_html(rest) if rest else "")
