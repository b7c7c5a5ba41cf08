"""Imputation by chained equations."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.grouped import mid_ranks
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.coding import Dummies
from itemgaps.formula.variables import with_expressions
from itemgaps.methods.draws import shifted_scores
from itemgaps.methods.means import Means
from itemgaps.methods.predictors import with_complete_covariates, without_outliers
from itemgaps.models.logistic.chained import Chain, run_chain
from itemgaps.models.model import Model
from itemgaps.options import Count, Positive, Shifting, takes

MOST_CELLS = 200_000_000
MOST_ITEMS = 10_000
MOST_LEVELS = 50
# Prior precisions: SD 3.2 for the intercept, 1 for a covariate and for the mean of the other items.
_INTERCEPT_RIDGE, _COVARIATE_RIDGE = 0.1, 1.0


@takes(shifting=Shifting)
def chained_equations(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    iterations: Count = 5,
    predictors: Count = 50,
    ridge: Positive = 25.0,
    shifting: Shifting,
) -> Iterator[Dataset]:
    """Chained equations: impute item by item, from ridge regressions on the other items.

    An item's regression holds the person covariates, the person's mean on all other items, and the
    `predictors` items that correlate most with it, whose coefficients have the prior precision
    `ridge`. Each imputation is a chain of its own, which visits every item `iterations` times.
    Ordered scores get a continuation-ratio model. An odds ratio shifts only the last draws.
    """
    if data.n_persons * data.n_items > MOST_CELLS or data.n_items > MOST_ITEMS:
        raise InputError(
            f"Chained equations take at most {MOST_ITEMS:,} items and {MOST_CELLS:,} pairs of a "
            f"person and an item; here are {data.n_persons:,} by {data.n_items:,}. "
            "Use the multilevel method."
        )
    chain, order, centred = _prepared(data, model, predictors, ridge)
    by_item, modes = data.score[order], np.zeros((data.n_items, len(chain.ridge)))
    record = np.zeros((len(order) * shifting.shifts, chain.top.max() + 1))
    for _ in range(imputations):
        if not run_chain(chain, by_item, centred, modes, iterations, rng, record):
            raise EstimationError("An item's regression did not converge. Raise `ridge`.")
        score = np.empty_like(by_item)
        score[order] = by_item
        if shifting.shifts:
            gaps = data.gaps
            score[gaps] = _shifted(record[np.argsort(order)[gaps]].T, data.score[gaps], shifting)
        yield data.with_scores(score)


def _prepared(
    data: Dataset, model: Model, predictors: int, ridge: float
) -> tuple[Chain, np.ndarray, np.ndarray]:
    """The chain, the order of its responses, and the centred scores (item, person)."""
    means, seen, top = Means(data), data.observed, data.top_scores.astype(np.int8)
    item_mean = means.item * top
    centred = np.zeros((data.n_items, data.n_persons), dtype=np.float32)
    centred[means.seen_item, means.seen_person] = data.score[seen] - item_mean[means.seen_item]
    key = 2 * data.item + ~seen  # by item, with each item's gaps last
    order = np.argsort(key, kind="stable")
    bounds = np.concatenate(([0], np.bincount(key, minlength=2 * data.n_items).cumsum()))
    covariates, others = _covariates(data, model), _closest_items(centred, predictors)
    ridges = _INTERCEPT_RIDGE, _COVARIATE_RIDGE, ridge, _INTERCEPT_RIDGE
    chain = Chain(
        person=data.person[order].astype(np.uint32),
        first=bounds[::2].copy(),
        first_gap=bounds[1::2].copy(),
        item_mean=item_mean,
        top=top,
        covariates=covariates,
        rest_scale=_rest_scale(data, means.seen_person, centred),
        predictors=others,
        ridge=np.repeat(ridges, (1, len(covariates), others.shape[1], top.max() - 1)),
    )
    return chain, order, centred


def _shifted(record: np.ndarray, kinds: np.ndarray, shifting: Shifting) -> np.ndarray:
    """The chain's last draws, made again with the same random numbers and shifted odds."""
    chances = -np.diff(record[1:], axis=0, prepend=1.0, append=0.0)
    return shifted_scores(chances, kinds, shifting, record[0])


def _covariates(data: Dataset, model: Model) -> np.ndarray:
    """By persons: a constant, numbers, and the indicators of factors with few levels.

    Numbers with outliers count by their ranks: one item's slope is too rough to extrapolate.
    """
    if model.formula is None:
        names = data.background_names
    else:
        data = with_expressions(data, model.formula)
        wanted = set(model.formula.fixed_variables) - {data.person_id}
        names = [name for name in data.persons if name in wanted]
    persons = with_complete_covariates(data, names, standardise=True).persons
    columns = [np.ones(data.n_persons)]
    for column in (persons[name] for name in names):
        if not isinstance(column, Factor):
            has_outliers = len(without_outliers(column)) < len(column)
            columns.append(_rank_scores(column) if has_outliers else column)
        elif len(column.levels) <= MOST_LEVELS:
            columns.append(Dummies.of(column, baseline=False).dense(column.codes))
    matrix = np.vstack(columns)
    matrix[1:] -= matrix[1:].mean(axis=1, keepdims=True)
    return matrix


def _rank_scores(values: np.ndarray) -> np.ndarray:
    """The logits of the values' mid-ranks, with an SD of 1."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    below = mid_ranks(counts)[place]
    logits = np.log(below / (len(values) - below))
    return logits / logits.std()


def _closest_items(centred: np.ndarray, count: int) -> np.ndarray:
    """For each item, the others with which its observed scores correlate most."""
    closeness = np.abs(centred @ centred.T)
    closeness /= np.sqrt(closeness.diagonal()).clip(min=1e-6)
    np.fill_diagonal(closeness, -1)
    count = min(count, len(closeness) - 1)
    return np.sort(np.argpartition(-closeness, max(count - 1, 0))[:, :count]).astype(np.uint32)


def _rest_scale(data: Dataset, seen_person: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """From a person's sum over the other items to their mean, in SDs of the persons' means."""
    answered = np.bincount(seen_person, minlength=data.n_persons)
    spread = (centred.sum(axis=0)[answered > 0] / answered[answered > 0]).std()
    others = np.bincount(data.person, minlength=data.n_persons) - 1
    return 1 / (max(spread, 0.01) * others.clip(min=1))
