"""The analysis to come, as methods and analyses see it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from itemgaps.models.formula import Formula
    from itemgaps.models.irt.items import ItemParameters


@dataclass(frozen=True, eq=False)
class Model:
    """The mixed model's formula, or the calibrated items, or both."""

    formula: Formula | None = None
    items: ItemParameters | None = None
