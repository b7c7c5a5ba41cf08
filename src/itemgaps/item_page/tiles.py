"""An item's figure: its observed and expected curve, and its gaps by ability and by position."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from itemgaps.limits import SMALLEST_SHOWN
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.flags import Flag
from itemgaps.own_data.checks.gap_profiles import GapProfiles
from itemgaps.own_data.checks.item_checks import ItemChecks
from itemgaps.report.charts.small import Mark, Panel, Series, small_figure, ticks
from itemgaps.report.charts.style import BLUE, INK, ORANGE, SOFT
from itemgaps.report.document import Tile
from itemgaps.report.text import fixed, percent
from itemgaps.report.verdict import Z

STATISTICS = {"item_rest": "Item-rest", "infit": "Infit", "outfit": "Outfit", "rmsd": "RMSD"}
_GROUP_COLORS = ("#AA4499", "#009E73")
_GAP_PENS: dict[str, tuple[str, Mark]] = {
    "omitted": (ORANGE, "dots"),
    "not reached": (BLUE, "squares"),
}
_CURVE_HEIGHT, _GAPS_HEIGHT = 120, 56


class Tiles:
    """Draws the items of one calibration, with common axes for those of a scale."""

    def __init__(self, checks: ItemChecks) -> None:
        self.checks, self.gaps = checks, GapProfiles.of(checks)
        self.items, self.by_ability = checks.fit.items, checks.left_out.by_ability
        self.curves = checks.left_out.by_group.pooled(0)
        self.lowest = checks.sample.data.lowest_values[checks.originals]
        self.statistics = checks.statistics.to_dict("records")
        self.flags = defaultdict(list)
        for flag in checks.flags:
            self.flags[flag.item].append(flag)
        self.options = checks.options.described(SMALLEST_SHOWN) if checks.options else {}
        self.whole_test = {kind: m.pooled(0) for kind, m in self.gaps.by_position.items()}
        ranges = {name: self._range(name) for name in self.items.scales}
        self.ranges = [ranges[name] for name in self.items.scale.tolist()]

    def _range(self, scale: str) -> tuple[float, float]:
        """Of the abilities that are drawn for the items of a scale."""
        own = self.items.scale == scale
        seen = [bands[own[: len(bands.count)]] for bands in self.gaps.by_ability.values()]
        abilities = np.concatenate([_points(bands)[0] for bands in (self.by_ability[own], *seen)])
        return (abilities.min(), abilities.max()) if len(abilities) else (-1.0, 1.0)

    def tile(self, row: int) -> Tile:
        name, original = str(self.items.names[row]), self.checks.originals[row]
        rows = [(_CURVE_HEIGHT, [self._curve(row, self.flags[name])])]
        if self.gaps.by_ability:
            rows.append((_GAPS_HEIGHT, [self._by_ability(original), self._by_position(original)]))
        caption = " ".join([self._statistics(row), *self._gap_rates(original)])
        if name in self.options:
            caption += f" Options, with mean ability: {self.options[name]}."
        alt = " ".join([self._curve_in_words(row), *self._gap_rates(original)])
        notices = [str(flag) for flag in self.flags[name]]
        return Tile(f"item-{row + 1}", name, caption, small_figure(rows), alt, notices)

    def _curve(self, row: int, flags: Sequence[Flag]) -> Panel:
        bands, lowest = self.curves[row], int(self.lowest[row])
        shown, abilities = _shown(bands), self.by_ability[row].mean_x
        x, bands = abilities[shown], bands[shown]
        reach = Z * np.sqrt(bands.variance_y / bands.size)
        series = [Series(x, bands.mean_y + lowest, INK, "dots", "observed", reach)]
        if self.items.top_scores[row]:
            series.insert(0, Series(x, bands.mean_x + lowest, SOFT, "line", "expected"))
        groups = [flag.group for flag in flags if flag.kind == "group" and flag.group]
        for group, color in zip(groups, _GROUP_COLORS, strict=False):
            own = self.checks.left_out.by_group[self.checks.fit.membership.levels.index(group), row]
            points = abilities[_shown(own)], own.mean_y[_shown(own)] + lowest
            series.append(Series(*points, color, "dashes"))
            series.append(Series(*points, color, "squares", f"group {group}"))
        top = max(int(self.items.top_scores[row]), int(np.ceil(bands.mean_y.max(initial=1))))
        scores = ticks(lowest, lowest + top, 5, True) if top > 1 else np.array([0, 0.5, 1]) + lowest
        across = ticks(*self.ranges[row], 6)
        return Panel("Mean score", "ability by the other items", across, scores, series)

    def _by_ability(self, item: int) -> Panel:
        series = []
        for kind, profiles in self.gaps.by_ability.items():
            points, (color, mark) = _points(profiles[item]), _GAP_PENS[kind]
            series += [Series(*points, color, "line"), Series(*points, color, mark, kind)]
        return _gap_panel("Gaps by ability", "ability", ticks(*self.ranges[item], 3), series)

    def _by_position(self, item: int) -> Panel:
        series = []
        for kind, profiles in self.gaps.by_position.items():
            color, mark = _GAP_PENS[kind]
            series.append(Series(*_points(self.whole_test[kind]), color, "dashes"))
            series.append(Series(*_points(profiles[item]), color, mark))
        last = max(each.x.max(initial=2) for each in series)
        across = ticks(0, last, 4, True)
        return _gap_panel("Gaps by position", "position; dashed: all", across, series)

    def _statistics(self, row: int) -> str:
        own = self.statistics[row]
        return " ".join(f"{word} {fixed(own[name], 2)}." for name, word in STATISTICS.items())

    def _gap_rates(self, item: int) -> Iterator[str]:
        rates = {kind: m[item].pooled(0).mean_y for kind, m in self.gaps.by_ability.items()}
        if rates:
            yield ", ".join(f"{percent(float(r))} {kind}" for kind, r in rates.items()) + "."

    def _curve_in_words(self, row: int) -> str:
        bands, name = self.curves[row][_shown(self.curves[row])], self.items.names[row]
        if len(bands.count) < 2:
            return f"{name} has too few answers for a curve."
        observed, expected = (
            " to ".join(fixed(end + self.lowest[row], 2) for end in means[[0, -1]])
            for means in (bands.mean_y, bands.mean_x)
        )
        model = f", and is expected to go from {expected}" if self.items.top_scores[row] else ""
        return f"From weak to able persons, the mean score on {name} goes from {observed}{model}."


def _shown(bands: Moments) -> np.ndarray:
    return bands.count >= SMALLEST_SHOWN


def _points(bands: Moments) -> tuple[np.ndarray, np.ndarray]:
    bands = bands[_shown(bands)]
    return bands.mean_x, bands.mean_y


def _gap_panel(title: str, x_label: str, x_ticks: list[float], series: list[Series]) -> Panel:
    highest = np.ceil(10 * max(each.y.max(initial=0.1) for each in series)) / 10
    return Panel(title, x_label, x_ticks, [0, highest / 2, highest], series, ".0%")
