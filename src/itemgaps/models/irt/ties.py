"""Restrictions on a calibration's parameters, stated by their names.

    Equal("a")                         one slope for all items
    Equal("variance", ["DEU", "FRA"])  one variance for two groups
    Fixed("c", 0.25, ["Q1", "Q2"])     known lower asymptotes
    Freed("Q3", "KOR", ["b"])          a difficulty of its own in one group
    Equal("correlation")               the same correlations of the scales in all groups

Items are otherwise equal across groups. Where no tie or anchor sets the origin of a scale, the
first group's mean is 0, and where none sets its unit, that group's variance is 1.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.errors import InputError, unknown
from itemgaps.models.irt.curves import EMPTY, GUESSING, SLOPE, Curves, intercepts, logit
from itemgaps.models.irt.normals import angles_of
from itemgaps.models.irt.parameters import FIXED, ParameterMap, Parameters
from itemgaps.wording import some

Name = Literal["a", "b", "c", "mean", "variance", "correlation"]
_OF_GROUPS = ("mean", "variance", "correlation")
_BOUNDS = {"a": (0.0, np.inf), "c": (0.0, 1.0), "variance": (0.0, np.inf)}


@dataclass(frozen=True)
class Equal:
    """One value for these items or groups; by default, for all that have the parameter.

    A mean or variance is tied on one `scale`, or else on each.
    """

    parameter: Name
    among: Sequence[str] | None = None
    scale: str | None = None


@dataclass(frozen=True)
class Fixed:
    """A known value for these items or groups. For `b`, it is a value for each threshold, and
    for `correlation` one for all pairs of scales, or their matrix.

    With both anchors and covariates, a group's `mean` is that at the covariates' overall means.
    """

    parameter: Name
    value: float | Sequence[float] | np.ndarray
    among: Sequence[str] | None = None
    scale: str | None = None


@dataclass(frozen=True)
class Freed:
    """An item with `parameters` of its own in one group, where it is called `name`."""

    item: str
    group: str
    parameters: Sequence[Name] = ("a", "b", "c")

    @property
    def name(self) -> str:
        return f"{self.item}[{self.group}]"


Tie = Equal | Fixed | Freed


def split_freed(data: Dataset, groups: Factor, ties: Sequence[Tie]) -> tuple[Dataset, np.ndarray]:
    """The data with each freed item as one more item, and the original of every item."""
    freed = [tie for tie in ties if isinstance(tie, Freed)]
    if not freed:
        return data, np.arange(data.n_items)
    names = [*data.item_names.tolist(), *(tie.name for tie in freed)]
    if len(set(names)) < len(names):
        raise InputError("An item is freed twice in one group.")
    freed_items = _rows("item", [tie.item for tie in freed], data.item_names.tolist())
    freed_in = _rows("group", [tie.group for tie in freed], groups.levels)
    version = np.tile(np.arange(data.n_items, dtype=np.int32), (len(groups.levels), 1))
    version[freed_in, freed_items] = np.arange(data.n_items, len(names))
    originals = np.append(np.arange(data.n_items), freed_items)
    columns = {name: column[originals] for name, column in data.items.items()}
    split = replace(
        data,
        item=version[groups.codes[data.person], data.item],
        items=columns | {data.item_id: Factor(np.arange(len(names)), tuple(names))},
        categories=data.top_scores[originals].astype(int) + 1,
        scale=data.scale and data.scale[originals],
    )
    return split, originals


class Tying:
    """Parameters while they are being tied. Those with one label are equal."""

    def __init__(
        self,
        curves: Curves,
        start: Parameters,
        free_items: np.ndarray,
        scale: Factor,
        names: dict[str, Sequence[str]],
    ) -> None:
        """`scale` has each item's, and `names` lists each "item" and each "group"."""
        self.curves, self.scale, self.names = curves, scale, names
        self.values = start.like(start.flat())
        self.labels = start.like(np.arange(len(start.flat())))
        self.labels.items[~free_items] = FIXED
        for step in range(2, curves.n_scores):  # a category that nobody used has no width
            empty = curves.graded & free_items[:, step]
            empty &= curves.values[:, step - 1] - curves.values[:, step] <= EMPTY
            self.labels.items[empty, step] = self.labels.items[empty, step - 1]

    def apply(self, ties: Sequence[Tie]) -> ParameterMap:
        """The parameters with these ties, and with an origin and a unit."""
        restrictions = [restriction for tie in ties for restriction in self._spelled_out(tie)]
        # What a tie of `b` means depends on the slopes.
        for tie in sorted(restrictions, key=lambda tie: tie.parameter == "b"):
            self._restrict(tie)
        top_scores = self.curves.top_scores
        self._identify("mean", 0.0, self.labels.items[np.arange(len(top_scores)), top_scores])
        self._identify("variance", 1.0, self.labels.items[:, SLOPE])
        places = np.unique(np.append(self.labels.flat(), FIXED), return_inverse=True)[1][:-1] - 1
        return ParameterMap(self.values, self.values.like(places))

    def _identify(self, parameter: Name, value: float, labels: np.ndarray) -> None:
        """Fix the first group's mean or variance on each scale where nothing does its job: a fixed
        one, or an item parameter with these `labels` that is fixed or an earlier scale's too."""
        settled = {FIXED}
        for k, name in enumerate(self.scale.levels):
            own = set(labels[(self.scale.codes == k) & (self.curves.top_scores > 0)].tolist())
            if not own & settled and FIXED not in _column(self.labels, parameter, k):
                self._restrict(Fixed(parameter, value, self.names["group"][:1], name))
            settled |= own

    def _spelled_out(self, tie: Tie) -> Iterator[Equal | Fixed]:
        """A freed item is equal to its original in all other parameters."""
        for name in tie.parameters if isinstance(tie, Freed) else [tie.parameter]:
            if name not in get_args(Name):
                raise unknown("parameter", name, get_args(Name))
        if not isinstance(tie, Freed):
            yield tie
            return
        pair = [tie.item, tie.name]
        rows = _rows("item", pair, self.names["item"])
        shared: list[Name] = ["a", "b", "c"] if self.curves.guessed[rows].all() else ["a", "b"]
        yield from (Equal(name, pair) for name in shared if name not in tie.parameters)

    def _restrict(self, tie: Equal | Fixed) -> None:
        rows = self._members(tie)
        if tie.parameter == "correlation":
            self._restrict_correlations(tie, rows)
            return
        value = _checked_value(tie) if isinstance(tie, Fixed) else None
        if not len(rows):
            return
        if tie.parameter == "b":
            self._restrict_thresholds(tie, rows, value)
            return
        if value is not None and tie.parameter in ("c", "variance"):
            value = logit(value) if tie.parameter == "c" else np.log(value) / 2
        scales = self.scale.levels if tie.scale is None else [tie.scale]
        of_groups = tie.parameter in _OF_GROUPS
        for k in _rows("scale", scales, self.scale.levels) if of_groups else [0]:
            self._join(tie, k, rows, value)

    def _restrict_correlations(self, tie: Equal | Fixed, rows: np.ndarray) -> None:
        angles = _checked_angles(tie, len(self.scale.levels)) if isinstance(tie, Fixed) else None
        for k in range(self.values.angles.shape[1]):
            self._join(tie, k, rows, None if angles is None else angles[k])

    def _members(self, tie: Equal | Fixed) -> np.ndarray:
        """The rows of a tie's groups, or of those of its items that have an estimate."""
        kind = "group" if tie.parameter in _OF_GROUPS else "item"
        names = self.names[kind]
        rows = np.arange(len(names)) if tie.among is None else _rows(kind, tie.among, names)
        if kind == "group":
            return rows
        rows = rows[self.curves.top_scores[rows] > 0]
        if tie.parameter != "c":
            return rows
        guessed = self.curves.guessed[rows]
        if tie.among is not None and not guessed.all():
            raise InputError(
                f"Only 3pl items have a c: not {some(np.take(names, rows[~guessed]))}."
            )
        return rows[guessed]

    def _restrict_thresholds(
        self, tie: Equal | Fixed, rows: np.ndarray, thresholds: np.ndarray | None
    ) -> None:
        """What is estimated is the intercept -a (b_1 + ... + b_k), so `a` must be tied alike."""
        slopes, labels = self.values.items[rows, SLOPE], self.labels.items[rows, SLOPE]
        steps = self.curves.top_scores[rows[0]] if thresholds is None else thresholds.size
        if np.any(self.curves.top_scores[rows] != steps):
            raise InputError(f"{tie} needs items with the same number of thresholds.")
        if thresholds is None:
            if np.ptp(labels) or np.ptp(slopes):
                raise InputError(f"{tie} needs items whose a is equal too.")
            for step in range(1, steps + 1):
                self._join(tie, step, rows, None)
            return
        if np.any(labels != FIXED):
            raise InputError(f"{tie} needs items whose a is fixed too.")
        known = intercepts(slopes, thresholds.reshape(1, -1), self.curves.graded[rows])
        for row, own in zip(rows[:, None], known, strict=True):
            for step, intercept in enumerate(own, 1):
                self._join(tie, step, row, intercept)

    def _join(self, tie: Equal | Fixed, k: int, rows: np.ndarray, value: np.ndarray | None) -> None:
        """Give these rows, and all that are already tied to them, one label and one value."""
        values, labels = (_column(part, tie.parameter, k) for part in (self.values, self.labels))
        own = labels[rows]
        joined = np.isin(labels, own[own != FIXED])
        known = np.append(values[rows[own == FIXED]], [] if value is None else value)
        if np.any(np.abs(known - known[:1]) > 1e-9):
            raise InputError(f"{tie} conflicts with values that are already fixed.")
        values[joined] = known[0] if len(known) else values[joined].mean()
        labels[joined] = FIXED if len(known) else own.min()


def _column(entries: Parameters, parameter: Name, k: int) -> np.ndarray:
    """A view of one parameter of all items or groups. `k` is its step, its scale or its angle."""
    part, column = {
        "a": (entries.items, SLOPE),
        "b": (entries.items, k),
        "c": (entries.items, GUESSING),
        "mean": (entries.means, k),
        "variance": (entries.log_sds, k),
        "correlation": (entries.angles, k),
    }[parameter]
    return part[:, column]


def _checked_angles(tie: Fixed, n_scales: int) -> np.ndarray:
    matrix = np.asarray(tie.value, dtype=float)
    if not matrix.ndim:
        matrix = np.where(np.eye(n_scales), 1.0, matrix)
    fits = matrix.shape == (n_scales, n_scales) and np.allclose(matrix, matrix.T)
    if not (fits and np.allclose(np.diag(matrix), 1) and np.linalg.eigvalsh(matrix)[0] > -1e-6):
        raise InputError(f"{tie} needs correlations that {n_scales} scales can have.")
    return angles_of(matrix)


def _checked_value(tie: Fixed) -> np.ndarray:
    value = np.asarray(tie.value, dtype=float)
    lowest, highest = _BOUNDS.get(tie.parameter, (-np.inf, np.inf))
    if not np.all((lowest < value) & (value < highest)) or (value.ndim and tie.parameter != "b"):
        raise InputError(f"{tie} needs a number between {lowest:g} and {highest:g}.")
    return value


def _rows(kind: str, wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    row = {name: k for k, name in enumerate(names)}
    for name in wanted:
        if name not in row:
            raise unknown(kind, name, names)
    return np.array([row[name] for name in wanted], dtype=int)
