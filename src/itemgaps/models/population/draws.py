"""Plausible values from the population model, with the missing background values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from itemgaps.cores import Progress, reporting, spread
from itemgaps.data.dataset import Table, incomplete, is_missing
from itemgaps.data.grouped import within_groups
from itemgaps.errors import InputError
from itemgaps.limits import check_memory
from itemgaps.models.conditioning.regression import Regression, refit
from itemgaps.models.population.absent import with_borrowed_rates
from itemgaps.models.population.chain import Chain, information
from itemgaps.models.population.completed import Completed
from itemgaps.models.population.countries import Countries
from itemgaps.models.population.gaps import Gaps
from itemgaps.models.population.screening import evident_variables

Start = Sequence[Regression]
"""The scores, as each scale's latent regression."""

_FEWEST_MEASURED = 500  # persons with scores on each scale, in a part with a model of its own
_PERSONS_A_COEFFICIENT = 25
_SECONDS_A_PERSON = 1e-5
_BYTES_A_VALUE, _BYTES_A_PERSON = 50, 1500


class Draw(NamedTuple):
    """The abilities (scale, person), and those background variables whose gaps were drawn."""

    abilities: np.ndarray
    completed: Completed


@dataclass(frozen=True, eq=False)
class Conditions:
    """What ability is conditioned on; see `Population`. With `complete`, the gaps of the background
    are drawn too, but for those `not_asked`."""

    background: Table
    named: Collection[str] = ()
    group: str | None = None
    not_asked: Mapping[str, np.ndarray] = field(default_factory=dict)
    only: bool = False
    complete: bool = True

    @classmethod
    def alone(cls, background: Table, **others: Any) -> Conditions:
        """The latent regression on these variables, and nothing else."""
        return cls(background, background.keys(), only=True, **others)

    def of_persons(self, rows: np.ndarray) -> Conditions:
        background = {name: column[rows] for name, column in self.background.items()}
        not_asked = {name: mask[rows] for name, mask in self.not_asked.items()}
        return replace(self, background=background, not_asked=not_asked)


def population_draws(
    starts: Iterable[Start],
    conditions: Conditions,
    weights: np.ndarray,
    rng: np.random.Generator,
    count: int = 5,
    progress: Progress | None = None,
) -> Iterator[Draw]:
    """A draw for each of the `starts`, whose regressions are under `conditions.only` on their
    background, and otherwise on any variables. Countries give `count` draws at a time."""
    if conditions.complete:
        for name in conditions.named:
            if is_missing(conditions.background[name]).all():
                raise InputError(f"{name!r} is missing for everyone. Leave it out.")
    starts = iter(starts)
    if not conditions.only and (countries := Countries.of(conditions.background)):
        first = next(starts)
        starts, divided = chain([first], starts), _Divided(countries, first, conditions, weights)
        while len(divided.parts) > 1 and (some := list(islice(starts, count))):
            yield from divided.draws(some, rng, progress)
    yield from reporting(_in_one_model(starts, conditions, weights, rng), count, progress)


def _in_one_model(
    starts: Iterable[Start], conditions: Conditions, weights: np.ndarray, rng: np.random.Generator
) -> Iterator[Draw]:
    gaps, sampler, given = None, None, conditions.background
    for done, start in enumerate(starts):
        if not done:
            what = f"The model of {len(given):,} variables of {len(weights):,} persons"
            check_memory(_bytes(len(weights), given, start), what, "Leave out some variables.")
            conditions = replace(conditions, background=with_borrowed_rates(given, rng))
            if conditions.complete and incomplete(conditions.background):
                gaps = Gaps(conditions.background, weights, conditions.not_asked)
        if conditions.only and len(start) == 1 and not (gaps or conditions.group):
            yield Draw(start[0].draw(rng)[None], Completed(given, {}))
            continue
        sampler = sampler or Chain(start, conditions, gaps, weights, rng)
        abilities = sampler.next(start)
        columns = gaps.draw(rng, (abilities, sampler.population)) if gaps else {}
        yield Draw(abilities, Completed.of(given, columns))


def _bytes(n_persons: int, background: Table, start: Start) -> int:
    return n_persons * (_BYTES_A_VALUE * len(background) + _BYTES_A_PERSON * len(start))


class _Divided:
    """A model for each part of the countries.

    One country's evidence would shrink a small effect that all of them share, and an analysis of
    the whole file would show that. So a variable that is evident in the whole is shrunk in none.
    """

    def __init__(
        self, countries: Countries, start: Start, conditions: Conditions, weights: np.ndarray
    ) -> None:
        self.conditions, self.weights = conditions, weights
        measured = [(information(own) * own.sd**2 > 0.01) & (weights > 0) for own in start]
        have = np.transpose([np.bincount(countries.codes, own) for own in measured])
        self.parts = countries.parts(have, np.full(have.shape, _FEWEST_MEASURED))
        scores = [within_groups(countries.codes, own.means) for own in start]
        self.evident = evident_variables(conditions.background, scores)

    def draws(
        self, starts: list[Start], rng: np.random.Generator, progress: Progress | None
    ) -> Iterator[Draw]:
        parts, given = self.parts, self.conditions.background
        work = zip(parts, rng.spawn(len(parts)), strict=True)
        seconds = _SECONDS_A_PERSON * len(self.weights)
        largest = _bytes(max(map(len, parts)), given, starts[0])
        done = spread(lambda part: self._of_part(starts, *part), work, seconds, largest)
        by_part = list(reporting(done, len(parts), progress))
        for _ in starts:
            pieces, drawn = zip(*[draws.pop(0) for draws in by_part], strict=True)
            abilities = np.empty((len(starts[0]), len(self.weights)))
            abilities[:, np.concatenate(parts)] = np.hstack(pieces)
            yield Draw(abilities, Completed.joined(given, drawn, parts))

    def _of_part(
        self, starts: list[Start], rows: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, Mapping[str, np.ndarray]]]:
        weights = self.weights[rows] / self.weights[rows].mean()
        widths = np.cumsum(list(self.evident.values()))
        unshrunk = list(self.evident)[: int(np.sum(widths <= len(rows) / _PERSONS_A_COEFFICIENT))]
        conditions = self.conditions.of_persons(rows)
        conditions = replace(conditions, named=[*conditions.named, *unshrunk])
        distinct = dict.fromkeys(chain(*starts))
        refitted = {scale: refit(scale, {}, weights, rows) for scale in distinct}
        own = ([refitted[scale] for scale in start] for start in starts)
        draws = _in_one_model(own, conditions, weights, rng)
        return [(draw.abilities, draw.completed.drawn) for draw in draws]
