"""Plausible values under each treatment of omissions, and the groups' means in each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemgaps.advice.odds_ratios import meaning, shifts_to_try
from itemgaps.advice.ranking import Draws, Ranking, pooled
from itemgaps.analyse.survey.groups import Groups
from itemgaps.cores import Progress
from itemgaps.data.dataset import Factor, incomplete
from itemgaps.errors import InputError
from itemgaps.files.answering import ANSWERING
from itemgaps.files.sampling import Design
from itemgaps.formula.coding import as_factor
from itemgaps.limits import SMALLEST_SHOWN
from itemgaps.options import Shifting
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.plausible_values import Drawn, draw_plausible_values
from itemgaps.wording import some

MODELLED = "modelled"
SMALL_GROUPS = f"Groups of fewer than {SMALLEST_SHOWN} persons are not shown."

_WORK, _DRAWS = 1.2e7, (10, 100)  # in responses and background values


class Treatment(NamedTuple):
    """A way to treat omissions, as the options of `pv`. `phrase` ends "when omissions are"."""

    name: str
    phrase: str
    shifting: Shifting = Shifting()
    wrong: str = "none"
    propensity: bool = False


def treatments(asked: Shifting, wrong: str | None) -> list[Treatment]:
    """From the mildest to the harshest. Not-reached responses are only shifted on request."""
    drawn = [
        Treatment(f"ratio {s.odds_ratio:g}", f"drawn at an odds ratio of {s.odds_ratio:g}", s)
        for s in shifts_to_try(asked)
    ]
    all_wrong = asked.shift_not_reached or wrong == "all"
    return [
        Treatment("skipped", "skipped", Shifting(odds_ratio=1)),
        Treatment(MODELLED, MODELLED, propensity=True),
        *drawn,
        Treatment("wrong", "scored wrong", wrong="all" if all_wrong else "omitted"),
    ]


def usual_draws(measurement: Measurement) -> int:
    data = measurement.data
    size = len(data.score) + data.n_persons * len(measurement.background)
    return int(np.clip(_WORK / size, *_DRAWS))


@dataclass(eq=False)
class Comparison:
    """The groups of the variables `by`, under each of the `designs`. `run` fills in the rest."""

    measurement: Measurement
    by: Sequence[str]
    designs: Sequence[Design]
    draws: int
    done: list[Treatment] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    _wrong: dict[float, float] = field(default_factory=dict)
    _tables: dict[tuple[str, str, int], list] = field(default_factory=lambda: defaultdict(list))

    def run(self, asked: Sequence[Treatment], seed: int, progress: Progress | None) -> None:
        """Only the first treatment must have a result."""
        skipping = self.measurement.treated()  # the odds ratios share its calibration
        method = "joint" if incomplete(skipping.data.background(self.by)) else "dummy"
        for count, one in enumerate(asked, 1):
            own = skipping
            if not one.shifting.odds_ratio:
                own = skipping.treated(one.wrong, one.propensity)
            try:
                drawn = draw_plausible_values(own, method, self.draws, seed, None, one.shifting)
            except InputError as error:
                if not self.done:
                    raise
                self.failures.append(f"There is no result with omissions {one.phrase}. {error}")
            else:
                self._add(one, drawn.rescaled(*drawn.metric(0, 1)))
            if progress:
                progress(count, len(asked))

    def _add(self, treatment: Treatment, drawn: Drawn) -> None:
        self.done.append(treatment)
        if drawn.wrong is not None:
            self._wrong[treatment.shifting.odds_ratio or 1] = drawn.wrong
        for k, scale in enumerate(drawn.scales):
            for name in self.by if scale != ANSWERING else ():
                for place, design in enumerate(self.designs):
                    tables = self._summarised(drawn, k, name, design)
                    labelled = [table.assign(treatment=treatment.name) for table in tables]
                    self._tables[name, scale, place].append(labelled)

    def _summarised(
        self, drawn: Drawn, scale: int, name: str, design: Design
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The pooled means of a variable's groups, and the differences of all their pairs."""
        # A fuller design can leave out more persons, and a weight of 0 counts for nothing.
        weights = design.design.weights
        weighted = np.ones(design.kept.sum(), dtype=bool) if weights is None else weights > 0
        rows = np.flatnonzero(design.kept[self.measurement.sample.kept])
        counted = weighted & drawn.tested[scale, rows]
        rows, sampling = rows[counted], design.design[counted]
        known = as_factor(self.measurement.data.persons[name])[rows]
        sizes, levels = _sizes(known), np.array(known.levels, dtype=object)
        shown = np.flatnonzero(sizes >= SMALLEST_SHOWN)
        pairs = shown[np.array(np.triu_indices(len(shown), 1))]
        means, differences = [], []
        for draw in drawn.draws:
            factor = as_factor(draw.completed[name])[rows] if name in draw.completed else known
            groups, values = Groups.of(factor, sampling), draw.abilities[scale, rows]
            means.append(groups.means(values))
            differences.append(groups.differences(values, pairs, means[-1]))
        of_groups = pooled(Draws(*np.stack(means, axis=1)[:, :, shown]))
        of_pairs = pooled(Draws(*np.stack(differences, axis=1)))
        return (
            of_groups.assign(level=levels[shown], n=sizes[shown]),
            of_pairs.assign(level=levels[pairs[0]], reference=levels[pairs[1]]),
        )

    def rankings(self) -> Iterator[Ranking]:
        phrases = {treatment.name: treatment.phrase for treatment in self.done}
        several_scales = len({scale for _, scale, _ in self._tables}) > 1
        for (name, scale, place), tables in self._tables.items():
            means, pairs = (
                pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)
            )
            title = f"{name} on {scale}" if several_scales else name
            title += f", using {self._added(place)}" if place else ""
            yield Ranking(name, scale, title, phrases, means, pairs)

    def _added(self, place: int) -> str:
        """The columns that a design has beyond the first."""
        first, own = (self.designs[k].sampling for k in (0, place))
        sure = {*first.labels, *first.numbers}
        return some([name for name in (*own.labels, *own.numbers) if name not in sure], 3)

    def terms(self) -> dict[str, str]:
        """What each treatment is."""
        last = self.done[-1]
        too = "and so are those not reached" if last.wrong == "all" else "unlike those not reached"
        terms = {
            "skipped": "An omitted answer says nothing, as if the item had not been given.",
            MODELLED: "Each person has a propensity to answer, a second trait that may go with "
            "ability. How much it does is estimated from the data.",
        }
        terms = {one.name: terms[one.name] for one in self.done if one.name in terms}
        if shifts := [one.shifting for one in self.done if one.shifting.shifts]:
            means = meaning(self._wrong, shifts[0].shift_not_reached)
            terms["odds ratio"] = f"The omitted answers are drawn at random. {means}"
        if last.wrong != "none":
            terms[last.name] = f"Omitted answers are scored wrong, {too}."
        return terms


def _sizes(factor: Factor) -> np.ndarray:
    return np.bincount(factor.codes[factor.codes >= 0], minlength=len(factor.levels))


def can_be_ranked(factor: Factor) -> bool:
    return int(np.sum(_sizes(factor) >= SMALLEST_SHOWN)) > 1
