"""Imputation from the file's background, with a model for each country of a large file."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemgaps.cores import Progress, reporting, spread
from itemgaps.data.dataset import Dataset, Table, in_use, varies
from itemgaps.data.grouped import blocks
from itemgaps.errors import EstimationError
from itemgaps.models.population.countries import Countries
from itemgaps.options import Imputing
from itemgaps.own_data.imputation_model import imputation_model
from itemgaps.own_data.methods import completed_sets
from itemgaps.wording import some

_FEWEST_ANSWERS = 50  # to an item that has gaps, in a part with a model of its own
_SECONDS_A_RESPONSE, _BYTES_A_RESPONSE = 1e-6, 400


def imputed_scores(
    data: Dataset, background: Table, method: str, imputing: Imputing, progress: Progress | None
) -> Iterator[np.ndarray]:
    """The scores of each completed data set."""
    countries = Countries.of(background)
    if not countries or len(parts := _parts(data, countries)) == 1:
        return _in_one_model(data, background, method, imputing, progress)
    data = replace(data, categories=data.top_scores + 1)
    seeds = np.random.SeedSequence(imputing.seed).generate_state(len(parts)).tolist()

    def of_part(k: int) -> tuple[np.ndarray, list[np.ndarray]]:
        persons, responses = parts[k], data.responses_of(parts[k])
        own = _of_persons(data, persons, responses)
        columns = {name: in_use(column[persons]) for name, column in background.items()}
        columns = {name: column for name, column in columns.items() if varies(column)}
        try:
            drawn = _in_one_model(own, columns, method, replace(imputing, seed=seeds[k]), None)
            return responses, list(drawn)
        except EstimationError as error:
            levels = in_use(countries.column[persons]).levels
            raise EstimationError(f"For {countries.name} {some(levels)}: {error}") from None

    each = len(data.score) * max(map(len, parts)) // data.n_persons * _BYTES_A_RESPONSE
    done = spread(of_part, range(len(parts)), len(data.score) * _SECONDS_A_RESPONSE, each)
    scores: list[np.ndarray] = []
    for responses, drawn in reporting(done, len(parts), progress):
        scores = scores or [data.score.copy() for _ in drawn]
        for score, own in zip(scores, drawn, strict=True):
            score[responses] = own
    return iter(scores)


def _in_one_model(
    data: Dataset, background: Table, method: str, imputing: Imputing, progress: Progress | None
) -> Iterator[np.ndarray]:
    modelled, model = imputation_model(data, background, method, imputing.seed)
    return (one.score for one in completed_sets(modelled, model, method, imputing, progress))


def _parts(data: Dataset, countries: Countries) -> list[np.ndarray]:
    """A country that hardly answered an item, and has gaps in it, is joined to the next."""
    counts = np.zeros(countries.count * data.n_items * 2, dtype=np.intp)
    for block in blocks(len(data.score)):
        cells = countries.codes[data.person[block]] * np.intp(data.n_items) + data.item[block]
        counts += np.bincount(2 * cells + (data.score[block] < 0), minlength=len(counts))
    answers, gaps = counts.reshape(countries.count, -1, 2).transpose(2, 0, 1)
    needed = (gaps > 0) * np.minimum(answers.sum(axis=0), _FEWEST_ANSWERS)
    some_answers = answers.sum(axis=1), np.full(countries.count, _FEWEST_ANSWERS)
    return countries.parts(*map(np.column_stack, zip((answers, needed), some_answers, strict=True)))


def _of_persons(data: Dataset, persons: np.ndarray, responses: np.ndarray) -> Dataset:
    """Their `responses`, with their ids and the items that they were given, and nothing else."""
    own = data.select(responses)
    given = np.bincount(own.item, minlength=data.n_items) > 0
    return Dataset(
        np.searchsorted(persons, own.person).astype(np.int32),
        (given.cumsum(dtype=np.int32) - 1)[own.item],
        own.score,
        {data.person_id: in_use(data.persons[data.person_id][persons])},
        {data.item_id: in_use(data.items[data.item_id][given])},
        categories=data.top_scores[given] + 1,
        lowest=None if data.lowest is None else data.lowest[given],
        scale=data.scale and in_use(data.scale[given]),
        not_asked={name: mask[persons] for name, mask in data.not_asked.items()},
    )
