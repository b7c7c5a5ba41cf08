"""Why a calibration has no estimate: checks before, during and after the search."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError
from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.parameters import FIXED
from itemgaps.models.predictors import UNDETERMINED_SE, two_valued
from itemgaps.wording import counted, option, some

LEAST_SD = 0.03
FEW_PERSONS = 30
"""In a smaller sample, a variance at zero may well be chance."""

_STEEPEST_SLOPE = 20.0
_SUSPECTS = 12
_PERSONS_PER_PATTERN = 10


def check_identified(problem: Problem) -> None:
    """Refuse populations that the design and the scores cannot place, whatever the items are."""
    places, data = problem.parameters.places, problem.data
    difficulties = problem.parameters.difficulties(problem.start.top_scores)
    for group, place in enumerate(places.log_sds):
        if place != FIXED and len(problem.members[group]) == 1 == np.sum(places.log_sds == place):
            raise EstimationError(too_few_persons(1, _of_group(problem, group)))
    if problem.anchored and FIXED not in places.means:
        anchors = (difficulties == FIXED) & (problem.start.top_scores > 0)
        items, scores = np.nonzero(problem.tally * anchors[:, None])
        if np.all(scores == 0) or np.all(scores == problem.start.top_scores[items]):
            raise EstimationError(
                "The anchors do not place these persons on their scale: all answers to them are "
                "right, or all wrong. Use more anchors."
            )
    if len(problem.members) > 1 and (unlinked := _unlinked(problem, data)):
        raise EstimationError(
            f"No item links the group {some(unlinked)} to the scale, so its mean cannot be told "
            "from the difficulty of its items. Groups need common items or anchors."
        )


def _unlinked(problem: Problem, data: Dataset) -> list[str]:
    """The groups that no chain of shared difficulties or means connects to a fixed one."""
    places = problem.parameters.places
    used = data.observed & (problem.start.top_scores > 0)[data.item]
    used &= problem.weights[data.person] > 0
    depends = np.zeros((len(problem.members), problem.parameters.size + 1), dtype=bool)
    difficulties = problem.parameters.difficulties(problem.start.top_scores)
    depends[problem.groups.codes[data.person[used]], difficulties[data.item[used]]] = True
    depends[np.arange(len(depends)), places.means] = True
    linked = depends[:, FIXED]
    for _ in range(len(depends)):
        placed = depends[linked].any(axis=0)
        linked = depends @ placed
    return np.array(problem.groups.levels)[~linked].tolist()


def too_few_persons(count: int, where: str = "") -> str:
    """The message for a population whose variance the sample is too small to show."""
    return (
        f"The variance of ability{where} cannot be estimated from {counted(count, 'person')}. The "
        "population is estimated along with the scores, even where the items are known: analyse "
        "these answers together with those of more persons."
    )


def check_bounded(point: Point) -> None:
    """Say why there is no estimate, once a parameter is plainly on its way to a limit."""
    problem, sds = point.problem, point.sd
    slopes = np.abs(point.curves.values[:, SLOPE])
    steep = (slopes * sds.min() > _STEEPEST_SLOPE) & problem.parameters.free_items[:, SLOPE]
    if steep.any():
        raise EstimationError(_steep_slope(problem, slopes, steep))
    slopes = slopes[point.curves.top_scores > 0]
    if slopes.max() * sds.min() < LEAST_SD:
        group = int(sds.argmin())
        where = _of_group(problem, group)
        if (count := len(problem.members[group])) < FEW_PERSONS:
            raise EstimationError(too_few_persons(count, where))
        raise EstimationError(
            f"The variance of ability{where} is estimated as zero: beyond what any covariates "
            "explain, persons differ no more than chance would make them. Check the scoring key, "
            "and that the items measure one thing."
        )
    group = int(sds.argmax())
    estimated = problem.parameters.places.log_sds[group] != FIXED
    if estimated and slopes.min() * sds[group] > _STEEPEST_SLOPE:
        raise EstimationError(
            f"The variance of ability{_of_group(problem, group)} grows without limit: the scores "
            "put persons and items in an almost perfect order. More persons or more varied items "
            "are needed."
        )


def _of_group(problem: Problem, group: int) -> str:
    return f" in the group {problem.groups.levels[group]}" if len(problem.members) > 1 else ""


def simpler_model(problem: Problem) -> str:
    """The remedies for a sample that is too small, without those that are already in use."""
    remedies = ["more persons"]
    if problem.start.guessed.any() or problem.parameters.free_items[:, SLOPE].any():
        simplest = "pcm" if problem.start.n_scores > 2 else "rasch"
        remedies.append(f"a simpler model, such as {option('model', simplest)}")
        if not problem.priors.slope:
            remedies.insert(1, f"priors ({option('priors', True)})")
    return " or ".join(remedies)


def _steep_slope(problem: Problem, slopes: np.ndarray, steep: np.ndarray) -> str:
    """Items that depend on each other all seem steep, so the cause is sought among the steepest."""
    names = problem.data.item_names
    fault = f"The slope of {some(names[steep].tolist())} grows without limit"
    suspects = np.argsort(-slopes * (problem.start.top_scores > 0), kind="stable")[:_SUSPECTS]
    for item in suspects:
        sources = names[_determining(problem.data, item)].tolist()
        if sources:
            return (
                f"{fault}: {names[item]} is determined by {some(sources)}, so the same answers "
                f"count twice. Leave out either {names[item]} or {some(sources)}."
            )
    return (
        f"{fault}: the other items predict the scores almost perfectly. Look for an item that "
        f"nearly repeats another. A small sample needs {simpler_model(problem)}."
    )


def _determining(data: Dataset, item: int) -> list[int]:
    """A few items of which this one is a function, found by forward selection; or none."""
    target, candidates, scores = _beside(data, item)
    chosen: list[int] = []
    while (unexplained := _impurity(scores[:, chosen], target)) > 0:
        left = [_impurity(scores[:, [*chosen, k]], target) for k in range(len(candidates))]
        if min(left, default=unexplained) >= unexplained:
            return []
        chosen.append(int(np.argmin(left)))
        # Enough items tell all persons apart, and then determine anything.
        if len(np.unique(scores[:, chosen], axis=0)) * _PERSONS_PER_PATTERN > len(target):
            return []
    for k in list(chosen):
        if _impurity(scores[:, [other for other in chosen if other != k]], target) == 0:
            chosen.remove(k)
    return sorted(candidates[chosen])


def _beside(data: Dataset, item: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to 2,000 persons' scores on an item, the items that most of them have too, and their
    scores on those (person, item)."""
    own = np.flatnonzero((data.item == item) & data.observed)[:2000]
    persons = data.person[own]
    others = data.select(np.isin(data.person, persons) & (data.item != item) & data.observed)
    candidates = np.flatnonzero(2 * np.bincount(others.item) > len(persons))
    others = others.select(np.isin(others.item, candidates))
    scores = np.full((len(persons), len(candidates)), -1)
    rows = np.searchsorted(persons, others.person)
    scores[rows, np.searchsorted(candidates, others.item)] = others.score
    return data.score[own], candidates, scores


def _impurity(scores: np.ndarray, target: np.ndarray) -> float:
    """The squared deviations of `target` from its mean among the persons with the same scores."""
    pattern = np.zeros(len(target), dtype=np.intp)
    for column in scores.T:
        pattern = np.unique(pattern * 256 + column, return_inverse=True)[1]
    means = np.bincount(pattern, target) / np.bincount(pattern)
    return float(np.sum((target - means[pattern]) ** 2))


def check_separation(point: Point) -> None:
    """Refuse a group's mean or a dummy's effect on which the scores set no bound."""
    problem, places = point.problem, point.problem.parameters.places
    n_groups = len(places.means)
    if n_groups == 1 and not len(places.effects):
        return
    untied = np.arange(n_groups + len(places.effects))
    measured = np.maximum(1 - point.variances / point.sd[problem.groups.codes] ** 2, 1e-6)
    products = problem.mean_products(problem.weights * measured, untied)
    vague = np.diag(np.linalg.inv(products)) > UNDETERMINED_SE**2
    dummies = vague[n_groups:] & two_valued(problem.predictors.matrix)[1:]
    if names := np.array(problem.predictors.names)[1:][dummies].tolist():
        raise EstimationError(
            f"The effect of {some(names)} has no estimate: in one of its groups everyone has all "
            "answers right, or all wrong, or none at all. Merge that group with another, or leave "
            "the covariate out."
        )
    if n_groups > 1 and (names := np.array(problem.groups.levels)[vague[:n_groups]].tolist()):
        raise EstimationError(
            f"The mean of the group {some(names)} has no estimate: everyone in it has all answers "
            "right, or all wrong, or none at all. Merge that group with another."
        )
