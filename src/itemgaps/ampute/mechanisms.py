"""Mechanisms that make gaps in the scores or, with `variable`, in a background variable."""

import numpy as np

from itemgaps.ampute.targets import Items, Target, has_level, standardised
from itemgaps.data.dataset import NOT_REACHED, Dataset, Factor, is_missing
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.options import Correlation, NonNegative, Rate

Generator = np.random.Generator


def mcar(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing completely at random: every value has the same chance."""
    target = Target(data, variable, items)
    present = target.present
    return target.remove(rng.random(len(present)) < target.chance(target.count(rate), present))


def mar(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    covariate: str,
    strength: float = 1.0,
    level: str | float | None = None,
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing at random: the log-odds of a gap rise with a covariate.

    They rise by `strength` for each SD of the covariate or, with `level`, in that level.
    """
    target = Target(data, variable, items)
    column = target.covariate(covariate)
    cause = standardised(column) if level is None else has_level(column, covariate, level)
    return _logistic(target, strength * cause, rate, rng)


def mar_levels(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    covariate: str,
    shifts: dict[str | int, float],
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing at random: each level of a covariate has `rate` plus its own shift."""
    target = Target(data, variable, items)
    column, present = target.covariate(covariate), target.present
    chance, others = np.zeros(len(present)), np.ones(len(present), dtype=bool)
    groups = []
    for level, shift in shifts.items():
        if not 0 <= round(rate + shift, 12) <= 1:
            raise InputError(
                f"The rate {rate} and the shift {shift} of {covariate} = {level} add up to "
                f"{rate + shift:g}. Keep their sum between 0 and 1."
            )
        members = has_level(column, covariate, level)
        groups.append((members, rate + shift))
        others &= ~members
    for members, own_rate in [*groups, (others, rate)]:
        chance += members * target.chance(target.count(own_rate, members), members & present)
    return target.remove(rng.random(len(chance)) < chance)


def mar_within(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    covariate: str,
    level: str | float,
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing at random, only within one level of a covariate. The rate is of the whole sample."""
    target = Target(data, variable, items)
    members = has_level(target.covariate(covariate), covariate, level) & target.present
    chance = target.chance(target.count(rate), members)
    return target.remove(members & (rng.random(len(members)) < chance))


def mar_rest(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    items: Items,
    strength: float = 1.0,
) -> Dataset:
    """Missing at random: gaps in some items depend on the person's score on the rest.

    The log-odds of a gap in `items` fall by `strength` for each SD of the share of the points that
    the person got on the other items.
    """
    target = Target(data, items=items)
    if target.chosen.all():
        raise InputError("`items` must leave some items for the rest score. Name fewer.")
    rest = data.select(data.observed & ~target.chosen)
    share = _share_of_points(rest, rest.person, data.n_persons)
    return _logistic(target, -strength * standardised(share)[data.person], rate, rng)


def mnar(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    strength: float = 1.0,
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing not at random: low scores, or low background values, go missing more often.

    The log-odds of a gap fall by `strength` for each score point, or for each SD of `variable`.
    """
    target = Target(data, variable, items)
    value = data.score if variable is None else standardised(data.person_column(variable))
    return _logistic(target, -strength * value, rate, rng)


def mnar_ability(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    strength: float = 1.0,
    variable: str | None = None,
    items: Items = None,
) -> Dataset:
    """Missing not at random: persons of low ability leave more gaps.

    The log-odds of a gap fall by `strength` for each SD of true ability.
    """
    target = Target(data, variable, items)
    return _logistic(target, -strength * target.of_persons(_ability(truth)), rate, rng)


def propensity(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    spread: NonNegative = 1.0,
    correlation: Correlation = 0.0,
    difficulty: float = 0.0,
    items: Items = None,
) -> Dataset:
    """Omissions that follow a latent propensity to answer, which goes with ability.

    The propensity is normal, has this `correlation` with ability, and has the SD `spread` in
    log-odds. The log-odds of an omission also rise by `difficulty` for each SD of the item's share
    of lost points.
    """
    willing = spread * _trait(data, truth, rng, correlation)
    seen = data.select(data.observed)
    easy = difficulty * standardised(_share_of_points(seen, seen.item, data.n_items))
    return _logistic(Target(data, items=items), -willing[data.person] - easy[data.item], rate, rng)


def not_reached(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    spread: NonNegative = 0.3,
    correlation: Correlation = 0.0,
) -> Dataset:
    """Not-reached tails: slow persons run out of time.

    Log speed is normal with SD `spread`, and has this `correlation` with ability. The time limit
    is the one that leaves the share `rate` of the responses unreached.
    """
    speed = _trait(data, truth, rng, correlation)
    length = np.bincount(data.person, minlength=data.n_persons)
    position = np.arange(1, len(data.person) + 1) - (np.cumsum(length) - length)[data.person]
    log_time = np.log(position / length[data.person]) - spread * speed[data.person]
    return Target(data).remove_highest(log_time, rate, NOT_REACHED)


def browsing(
    data: Dataset,
    truth: Truth,
    rng: Generator,
    *,
    rate: Rate,
    activity: NonNegative = 1.0,
    popularity: NonNegative = 0.5,
    chapter: str | None = None,
    focus: NonNegative = 2.0,
    correlation: Correlation = 0.0,
) -> Dataset:
    """A sparse e-learning log: persons differ in activity, and items in popularity.

    The log-odds of an attempt add normal effects of the person (SD `activity`, with this
    `correlation` with ability), of the item (SD `popularity`) and, given the item column
    `chapter`, of the person's liking for the chapter (SD `focus`).
    """
    zeal = _trait(data, truth, rng, correlation)
    appeal = activity * zeal[data.person] + rng.normal(0, popularity, data.n_items)[data.item]
    if chapter is not None:
        column = data.column(chapter)
        if not isinstance(column, Factor) or is_missing(column).any():
            raise InputError(f"`chapter` must name a complete categorical column, not {chapter!r}.")
        liking = rng.normal(0, focus, (data.n_persons, len(column.levels)))
        appeal += liking[data.person, column.codes]
    return _logistic(Target(data), -appeal, rate, rng)


def _logistic(target: Target, log_odds: np.ndarray, rate: float, rng: Generator) -> Dataset:
    """A logistic selection model in its latent form, whose threshold gives exactly the rate."""
    return target.remove_highest(log_odds + rng.logistic(size=len(log_odds)), rate)


def _share_of_points(seen: Dataset, unit: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` persons or items, from responses without gaps; NaN without any."""
    possible = np.bincount(unit, seen.top_scores[seen.item], count)
    return np.bincount(unit, seen.score, count) / np.where(possible > 0, possible, np.nan)


def _trait(data: Dataset, truth: Truth, rng: Generator, correlation: float) -> np.ndarray:
    """A standardised trait of each person, with this correlation with ability."""
    own = np.sqrt(1 - correlation**2) * rng.standard_normal(data.n_persons)
    return own + correlation * _ability(truth) if correlation else own


def _ability(truth: Truth) -> np.ndarray:
    if truth.ability is None:
        raise InputError("The mechanism depends on ability. Give the population's Truth one.")
    return standardised(truth.ability)
