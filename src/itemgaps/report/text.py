"""Numbers, lists and names as a reader expects them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

NO_VALUE = "–"
_LARGEST_FIXED = 1e7


@dataclass(frozen=True)
class Link:
    """Words that lead to an anchor on the same page: `target` starts with `#`."""

    text: str
    target: str

    def __str__(self) -> str:
        return self.text


def fixed(value: float, digits: int = 3, sign: str = "") -> str:
    """A number with a true minus sign and no negative zero. `sign="+"` always shows the sign."""
    if not math.isfinite(value):
        return NO_VALUE
    form = f"{sign}z.{digits}f" if abs(value) < _LARGEST_FIXED else f"{sign}.1e"
    return format(value, form).replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    """A difference."""
    return fixed(value, digits, "+")


def percent(share: float, digits: int = 0) -> str:
    """A share as a percentage."""
    return fixed(100 * share, digits) + "%" if math.isfinite(share) else NO_VALUE


def span(values: Iterable[float], digits: int = 3, sign: str = "") -> str:
    """The range of the values that exist: "0.09 to 0.15", or one number if both ends agree."""
    known = [value for value in values if math.isfinite(value)] or [math.nan]
    return " to ".join(dict.fromkeys(fixed(end(known), digits, sign) for end in (min, max)))


def listed(names: Iterable[object]) -> str:
    """Names in a sentence: "a, b and c"."""
    *first, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def capital(text: str) -> str:
    """Our own words at the start of a heading or a sentence."""
    return text[:1].upper() + text[1:]


def slugs(names: Iterable[str]) -> dict[str, str]:
    """A distinct name for each, fit for a file, an anchor and a LaTeX label."""
    taken: dict[str, str] = {}
    for name in names:
        slug = re.sub(r"[^a-z0-9]+", "_", name.lower())[:60].strip("_") or "unnamed"
        while slug in taken:
            slug += f"_{len(taken)}"
        taken[slug] = name
    return {name: slug for slug, name in taken.items()}
