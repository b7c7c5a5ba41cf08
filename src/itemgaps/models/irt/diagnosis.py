"""Why a calibration has no estimate: checks before, during and after the search."""

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.irt.association import are_unrelated, determining
from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.parameters import FIXED, add_blocks
from itemgaps.models.predictors import UNDETERMINED_SE, gram, two_valued
from itemgaps.wording import counted, option, some

LEAST_SD = 0.03
FEW_PERSONS = 30
"""In a smaller sample, a variance at zero may well be chance."""

_STEEPEST_SLOPE = 20.0
_SUSPECTS = 12
_ENOUGH_TO_SHOW = 100
"""The persons among whom items of one ability plainly go together."""


class SteepSlopeError(EstimationError):
    """A slope without a limit, for no other cause than chance. A prior would bound it."""


def check_identified(problem: Problem) -> None:
    """Refuse populations that the design and the scores cannot place, whatever the items are."""
    for scale in range(len(problem.scales)):
        _check_answered(problem, scale)
        _check_placed(problem, scale)
    _check_paired(problem)


def _check_answered(problem: Problem, scale: int) -> None:
    """A group needs answers on a scale for whichever of its mean and variance are its own."""
    places, items = problem.parameters.places, problem.scales[scale].items
    top_scores = problem.start.top_scores[items]
    seen = (problem.tallies[items] > 0) & (top_scores > 0)[:, None, None]
    scores = np.arange(seen.shape[1])[:, None]
    below_top = seen & (scores < top_scores[:, None, None])
    varied = seen[:, 1:].any(axis=(0, 1)) & below_top.any(axis=(0, 1))
    answered = problem.scales[scale].answered & (problem.weights > 0)
    counts = np.bincount(problem.groups.codes[answered], minlength=len(varied))
    means, log_sds = places.means[:, scale], places.log_sds[:, scale]
    for group, count in enumerate(counts):
        if count == 1 and log_sds[group] != FIXED and np.sum(log_sds == log_sds[group]) == 1:
            raise EstimationError(_too_few(problem, scale, group, 1))
        known = means[group] == FIXED and problem.anchored[scale]
        if len(counts) > 1 and not (varied[group] or known) and np.sum(means == means[group]) == 1:
            raise EstimationError(_unbounded_mean(problem, scale, [problem.groups.levels[group]]))


def _check_placed(problem: Problem, scale: int) -> None:
    own = problem.scale.codes == scale
    if problem.anchored[scale] and FIXED not in problem.parameters.places.means[:, scale]:
        items, scores = np.nonzero(problem.tallies.any(axis=2) & (problem.anchors & own)[:, None])
        if np.all(scores == 0) or np.all(scores == problem.start.top_scores[items]):
            raise EstimationError(
                f"The anchors do not place these persons on {_the_scale(problem, scale)}: all "
                "answers to them are right, or all wrong. Use more anchors."
            )
    if len(problem.members) > 1 and (unlinked := _unlinked(problem, scale)):
        raise EstimationError(
            f"No item links the group {some(unlinked)} to {_the_scale(problem, scale)}, so its "
            "mean cannot be told from the difficulty of its items. Groups need common items or "
            "anchors."
        )


def _unlinked(problem: Problem, scale: int) -> list[str]:
    """The groups that no chain of shared difficulties or means connects to a fixed one."""
    means, top_scores = problem.parameters.places.means[:, scale], problem.start.top_scores
    used = (problem.scale.codes == scale) & (top_scores > 0)
    items, groups = np.nonzero(problem.tallies.any(axis=1) & used[:, None])
    depends = np.zeros((len(means), problem.parameters.size + 1), dtype=bool)
    depends[groups, problem.parameters.difficulties(top_scores)[items]] = True
    depends[np.arange(len(depends)), means] = True
    linked = depends[:, FIXED]
    for _ in range(len(depends)):
        placed = depends[linked].any(axis=0)
        linked = depends @ placed
    return np.array(problem.groups.levels)[~linked].tolist()


def _check_paired(problem: Problem) -> None:
    """A correlation needs persons with answers on both scales, in a group that has it."""
    angles, names = problem.parameters.places.angles, problem.scale.levels
    if not angles.size:
        return
    answered = np.array([scale.answered & (problem.weights > 0) for scale in problem.scales])
    for own, second, first in zip(angles.T, *np.tril_indices(len(names), -1), strict=True):
        with_both = np.unique(problem.groups.codes[answered[first] & answered[second]])
        known = np.append(own[with_both], FIXED)
        for group in np.flatnonzero(~np.isin(own, known)).tolist():
            raise EstimationError(
                f"Nobody{of_group(problem, group)} has answers on both {names[first]} and "
                f"{names[second]}, so their correlation has no estimate. Calibrate them separately."
            )


def too_few_persons(count: int) -> str:
    """The message for a population whose variance the sample is too small to show."""
    return (
        f"The variance of ability cannot be estimated from {counted(count, 'person')}. The "
        "population is estimated along with the scores, even where the items are known: analyse "
        "these answers together with those of more persons."
    )


def _too_few(problem: Problem, scale: int, group: int, count: int) -> str:
    if len(problem.members) == 1 == len(problem.scales):
        return too_few_persons(count)
    merged = "Merge that group with another" if len(problem.members) > 1 else "Add more persons"
    left_out = ", or leave out that scale" * (count < len(problem.members[group]))
    return (
        f"{_variance(problem, scale, group)} cannot be estimated from {counted(count, 'person')} "
        f"with answers. {merged}{left_out}."
    )


def check_bounded(point: Point) -> None:
    """Say why there is no estimate, once a parameter is plainly on its way to a limit."""
    for scale in range(len(point.grids)):
        _check_bounded(point, scale)


def _check_bounded(point: Point, scale: int) -> None:
    problem, sds = point.problem, point.normals.sds[:, scale]
    rows = problem.scales[scale].rows
    slopes = np.abs(point.curves.values[rows, SLOPE])
    if slopes.max() * sds.min() > _STEEPEST_SLOPE:
        _check_steep(point, scale)
    slopes = slopes[point.curves.top_scores[rows] > 0]
    if slopes.max() * sds.min() < LEAST_SD:
        group = int(sds.argmin())
        answered = problem.scales[scale].answered
        if (count := int(answered[problem.members[group]].sum())) < FEW_PERSONS:
            raise EstimationError(_too_few(problem, scale, group, count))
        raise EstimationError(
            f"{_variance(problem, scale, group)} is estimated as zero: beyond what any covariates "
            "explain, persons differ no more than chance would make them. Check the scoring key, "
            "and that the items measure one thing."
        )
    group = int(sds.argmax())
    estimated = problem.parameters.places.log_sds[group, scale] != FIXED
    if estimated and slopes.min() * sds[group] > _STEEPEST_SLOPE:
        raise EstimationError(
            f"{_variance(problem, scale, group)} grows without limit: the "
            "scores put persons and items in an almost perfect order. More persons or more varied "
            "items are needed."
        )


def of_group(problem: Problem, *groups: int) -> str:
    names = some([problem.groups.levels[group] for group in groups], len(groups))
    return f" in the group{'s' * (len(groups) > 1)} {names}" if len(problem.members) > 1 else ""


def _on_scale(problem: Problem, scale: int) -> str:
    return f" on {_the_scale(problem, scale)}" if len(problem.scales) > 1 else ""


def _the_scale(problem: Problem, scale: int) -> str:
    return f"the scale {problem.scales[scale].name}" if len(problem.scales) > 1 else "the scale"


def _variance(problem: Problem, scale: int, group: int) -> str:
    name = problem.scales[scale].name if len(problem.scales) > 1 else "ability"
    return f"The variance of {name}{of_group(problem, group)}"


def is_noise(problem: Problem, scale: int) -> bool:
    """Whether a scale has no variance, which free slopes hide: they fit chance instead."""
    own = problem.scales[scale]
    has_slopes = problem.parameters.free_items[own.rows, SLOPE].any()
    can_show = has_slopes and own.answered.sum() >= _ENOUGH_TO_SHOW
    return bool(can_show and are_unrelated(problem.data, problem.scale.codes == scale))


def check_related(problem: Problem) -> None:
    """Where a calibration has failed, name a scale without variance as the cause."""
    for scale in range(len(problem.scales)):
        if is_noise(problem, scale):
            raise EstimationError(unrelated_items(problem, scale))


def unrelated_items(problem: Problem, scale: int) -> str:
    return (
        f"The items of {_the_scale(problem, scale)} go together no more than by chance, so its "
        "variance is as good as zero. Check the scoring key, and that they measure one thing."
    )


def simpler_model(problem: Problem) -> str:
    """The remedies for a sample that is too small, without those that are already in use."""
    remedies = ["more persons"]
    if problem.start.guessed.any() or problem.parameters.free_items[:, SLOPE].any():
        simplest = "pcm" if problem.start.n_scores > 2 else "rasch"
        remedies.append(f"a simpler model, such as {option('model', simplest)}")
        if not problem.priors.slope:
            remedies.insert(1, f"priors ({option('priors', True)})")
    return " or ".join(remedies)


def _check_steep(point: Point, scale: int) -> None:
    problem = point.problem
    slopes = np.abs(point.curves.values[:, SLOPE]) * (problem.scale.codes == scale)
    steep = slopes * point.normals.sds[:, scale].min() > _STEEPEST_SLOPE
    if not (steep := steep & problem.parameters.free_items[:, SLOPE]).any():
        return
    check_related(problem)
    raise _steep_slope(problem, slopes, steep)


def _steep_slope(problem: Problem, slopes: np.ndarray, steep: np.ndarray) -> EstimationError:
    """Items that depend on each other all seem steep, so the cause is sought among the steepest."""
    names = problem.data.item_names
    fault = f"The slope of {some(names[steep].tolist())} grows without limit"
    suspects = np.argsort(-slopes * (problem.start.top_scores > 0), kind="stable")[:_SUSPECTS]
    for item in suspects:
        sources = names[determining(problem.data, item)].tolist()
        if sources:
            return EstimationError(
                f"{fault}: {names[item]} is determined by {some(sources)}, so the same answers "
                f"count twice. Leave out either {names[item]} or {some(sources)}."
            )
    data = problem.data
    most = np.bincount(data.item[data.observed], minlength=len(names))[steep].max()
    if most < FEW_PERSONS:
        error = SteepSlopeError if 2 * most > data.n_persons else EstimationError  # all, or a few
        few = counted(most, "person")
        return error(f"{fault}: only {few} answered. Use {simpler_model(problem)}.")
    return SteepSlopeError(
        f"{fault}: the other items predict the scores almost perfectly. Look for an item that "
        f"nearly repeats another. A small sample needs {simpler_model(problem)}."
    )


def check_separation(point: Point) -> None:
    """Refuse a group's mean or a dummy's effect on which the scores set no bound."""
    problem, n_groups = point.problem, len(point.problem.members)
    if n_groups == 1 == len(problem.predictors.names):
        return
    for scale, measured in enumerate(_measured(point)):
        products = _mean_products(problem, problem.weights * np.maximum(measured, 1e-6))
        vague = np.diag(np.linalg.inv(products)) > UNDETERMINED_SE**2
        dummies = vague[n_groups:] & two_valued(problem.predictors.matrix)[1:]
        if names := np.array(problem.predictors.names)[1:][dummies].tolist():
            raise EstimationError(
                f"The effect of {some(names)}{_on_scale(problem, scale)} has no estimate: in one "
                "of its groups everyone has all answers right, or all wrong, or none at all. Merge "
                "that group with another, or leave the covariate out."
            )
        if n_groups > 1 and (names := np.array(problem.groups.levels)[vague[:n_groups]].tolist()):
            raise EstimationError(_unbounded_mean(problem, scale, names))


def _unbounded_mean(problem: Problem, scale: int, groups: list[str]) -> str:
    return (
        f"The mean of the group {some(groups)}{_on_scale(problem, scale)} has no estimate: "
        "everyone in it has all answers right, or all wrong, or none at all. Merge that group with "
        "another."
    )


def _measured(point: Point) -> np.ndarray:
    """What each person (scale, person) tells of a mean, as a share of what their ability would."""
    normals, integral = point.normals, point.integral
    if len(point.grids) == 1:
        return 1 - integral.variances / normals.sds[point.problem.groups.codes].T ** 2
    measured = np.empty_like(integral.variances)
    for batch in point.integrand.batches():
        precision = normals.precisions[batch.group]
        curvatures = np.diag(precision) - np.sum(batch.covariances @ precision * precision, axis=1)
        measured[:, batch.persons] = (curvatures * normals.sds[batch.group] ** 2).T
    return measured


def _mean_products(problem: Problem, values: np.ndarray) -> np.ndarray:
    """X' diag(v) X, for the groups' means and then the effects."""
    n_groups, n_effects = len(problem.members), len(problem.predictors.names) - 1
    products = np.zeros((n_groups + n_effects, n_groups + n_effects))
    for group, own in enumerate(problem.members):
        block = gram(problem.covariates_of(own), values[own])
        add_blocks(products, np.append(group, n_groups + np.arange(n_effects)), block)
    return products
