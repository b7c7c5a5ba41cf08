"""What a mechanism makes gaps in: the scores, or one background variable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import OMITTED, Column, Dataset, Factor, is_missing
from itemgaps.data.layout import listed, select_columns
from itemgaps.errors import InputError, unknown

Items = str | int | list[str | int] | None
"""Names, patterns and ranges of items. By default all."""


@dataclass(frozen=True, eq=False)
class Target:
    """The scores, with an entry a response, or the person column `variable`, with one a person.

    A rate is a share of all entries, taken from those still present, so that the rates of
    several mechanisms add up. With `items`, only the responses to those count, and only they go.
    """

    data: Dataset
    variable: str | None = None
    items: Items = None

    def __post_init__(self) -> None:
        if self.variable == self.data.person_id:
            raise InputError(f"{self.variable!r} is the persons' id. Name a background variable.")
        if self.variable is not None and self.items is not None:
            raise InputError("Gaps fall either in `items` or in a `variable`. Give one of the two.")

    @cached_property
    def chosen(self) -> np.ndarray:
        """True for each entry of which the rate is a share."""
        data = self.data
        if self.items is None:
            return np.ones(len(data.score) if self.variable is None else data.n_persons, dtype=bool)
        names = data.item_names
        return np.isin(names, select_columns(listed(self.items), names.tolist()))[data.item]

    def count(self, rate: float, among: np.ndarray | bool = True) -> float:
        """The entries that are this share of those chosen, or of those of them `among` some."""
        return rate * np.count_nonzero(self.chosen & among)

    @property
    def present(self) -> np.ndarray:
        if self.variable is None:
            return self.data.observed & self.chosen
        return ~is_missing(self.data.person_column(self.variable))

    def covariate(self, name: str) -> Column:
        """Another column, with a value for each entry."""
        if name == self.variable:
            raise InputError(
                f"Gaps in {name!r} that depend on {name!r} are not at random. Use `mnar`."
            )
        return self.data.column(name) if self.variable is None else self.data.person_column(name)

    def of_persons(self, values: np.ndarray) -> np.ndarray:
        """A value for each entry, from one for each person."""
        return values[self.data.person] if self.variable is None else values

    def chance(self, count: float, among: np.ndarray) -> float:
        """The probability that removes `count` entries, on average, from those under `among`."""
        available = int(np.count_nonzero(among))
        if count > available * (1 + 1e-12):
            what = "scores" if self.variable is None else f"values of {self.variable!r}"
            raise InputError(
                f"The mechanism should remove {count:.0f} {what}, but only {available} are open "
                "to it. Lower its rate, or those of the mechanisms before it."
            )
        return count / max(available, 1)

    def remove(self, mask: np.ndarray, kind: int = OMITTED) -> Dataset:
        if self.variable is None:
            return self.data.omit(mask & self.chosen, kind)
        return self.data.hide(self.variable, mask & self.present)

    def remove_highest(self, propensity: np.ndarray, rate: float, kind: int = OMITTED) -> Dataset:
        """Remove exactly the share `rate` of entries: those with the highest propensity."""
        present = self.present
        self.chance(self.count(rate), present)
        count = round(self.count(rate))
        mask = np.zeros(len(present), dtype=bool)
        if count:
            mask[np.argpartition(np.where(present, -propensity, np.inf), count - 1)[:count]] = True
        return self.remove(mask, kind)


def has_level(column: Column, name: str, level: str | float) -> np.ndarray:
    """True where a categorical column has this level, or a numeric one this value."""
    if isinstance(column, Factor):
        label = level if isinstance(level, str) else np.format_float_positional(level, trim="-")
        if label not in column.levels:
            raise unknown(f"level of {name}", label, column.levels)
        return column.codes == column.levels.index(label)
    try:
        members = column == float(level)
    except ValueError:
        raise InputError(f"{name!r} is numeric, so its level {level!r} must be a number.") from None
    if not members.any() and float(level) not in (0, 1):  # a small sample may lack a 0 or a 1
        raise InputError(f"{name!r} never has the value {level}. Name one of its values.")
    return members


def standardised(column: Column) -> np.ndarray:
    """Values, or the positions of levels, in SDs from their mean. Missing ones count as 0."""
    known = ~is_missing(column)
    values = column.codes if isinstance(column, Factor) else column
    sd = values[known].std() if known.any() else 0.0
    return np.where(known, values - values[known].mean(), 0) / sd if sd else np.zeros(len(known))
