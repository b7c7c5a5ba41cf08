"""A table of item scores as one of persons, with their scores on the test or on each scale."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.data.scale_scores import ScaleScores, scale_scores
from itemgaps.errors import InputError
from itemgaps.files.formats.source import Source
from itemgaps.files.load import load
from itemgaps.files.loaded import Loaded
from itemgaps.files.summary_request import Request
from itemgaps.options import Names
from itemgaps.wording import counted, option, some

FROM_ITEMS = ("score", "total")

_YES, _NO = ("1", "1.0", "true", "yes", "y", "r", "x"), ("0", "0.0", "false", "no", "n")


def with_scores(
    table: Source, outcome: str | None, request: Request, layout: Layout
) -> tuple[Source, dict[str, ScaleScores]]:
    """The persons, with the mean (`score`) or the sum (`total`) of their item scores.

    Items that have scales give a column for each, named after it and by default its total.
    """
    used = request.named_columns(table.names)
    if layout.scales or layout.item_table is not None:  # other names may be those of scales
        used = [name for entry in used for name in listed(entry) if name in table.names]
    loaded = load(table, layout, columns=used, partial_credit=True)
    data = loaded.data
    if varying := [name for name in loaded.covariates if name not in data.persons]:
        ids = ",".join([*loaded.roles.person_columns, varying[0]])
        fix = f" To score each {varying[0]} apart, use {option('person', ids)}."
        raise InputError(f"{varying[0]!r} varies within a person.{fix}")
    persons = replace(loaded.roles.source, columns=loaded.person_columns(), notes=table.notes)
    turns = listed(request.reverse) if request.reverse is not None else marked_reversed(loaded)
    if data.scale is None and not turns:
        if request.reverse is None:
            _refuse_reversed(data)
        column, note = _test_scores(data, outcome or "score")
        return _extended(persons, {outcome or "score": column}, [note, loaded.scale_doubt]), {}
    scales, against = _scales(loaded, request.reverse)
    if taken := [name for name in scales if name in persons.names and data.scale]:
        raise InputError(f"The file has a column {some(taken)} already. Name the scale otherwise.")
    columns = {
        name: scale.totals / (len(scale.items) if outcome == "score" else 1)
        for name, scale in scales.items()
    }
    return _extended(persons, columns, [*_notes(scales, against, outcome == "score")]), scales


def _extended(table: Source, columns: dict[str, np.ndarray], notes: list[str]) -> Source:
    notes = [*table.notes, *filter(None, notes)]
    return replace(table, columns=table.columns.assign(columns), notes=tuple(notes))


def _test_scores(data: Dataset, outcome: str) -> tuple[np.ndarray, str]:
    answers, items = data.count_scores(), data.item_names.tolist()
    lowest = np.bincount(data.person, data.lowest_values[data.item] * data.observed, data.n_persons)
    score = (data.sum_scores() + lowest) / (answers.clip(1) if outcome == "score" else 1)
    what = f"{'mean' if outcome == 'score' else 'sum'} of a person's scores"
    note = f"{outcome} is the {what} on {len(items)} items ({some(items, 5)})"
    scored = answers > 0
    if outcome == "score":
        note += "; gaps are skipped."
    elif data.lowest is None:
        note += "; a gap counts as 0."
    else:  # 0 is not even the lowest rating
        scored = answers >= len(items)
        note += (
            "." if scored.all() else ". Persons with a gap have none; `itemgaps impute` keeps them."
        )
    if data.lowest is not None:
        note += f" For ratings on several scales, or reversed ones, use {option('scales')}."
    return np.where(scored, score, np.nan), note


def _refuse_reversed(data: Dataset) -> None:
    """Ratings that point both ways cancel each other in a sum."""
    if data.lowest is not None and (against := _against_the_rest(data, [])):
        names = [name for name in data.item_names.tolist() if name in against]
        raise InputError(
            f"{some(names)} run against the other items, as reversed ones do. If the items form "
            f"several scales, name them with {option('scales')}. If they form one, turn these "
            f"round with {option('reverse', ','.join(names))}, or take all as they are with "
            f"{option('reverse', '')}."
        )


def marked_reversed(loaded: Loaded) -> list[str]:
    """The items that the item table calls reversed."""
    marks = loaded.of_items("reversed")
    if odd := [mark for mark in marks.values() if mark.lower() not in (*_YES, *_NO)]:
        raise InputError(f"The item table's column `reversed` holds {odd[0]!r}. Write 1 or 0.")
    return [item for item, mark in marks.items() if mark.lower() in _YES]


def _scales(loaded: Loaded, reverse: Names) -> tuple[dict[str, ScaleScores], set[str]]:
    """The scales, with the items turned that the user or the item table calls reversed; and the
    items that still run against theirs, although the user has said which to turn."""
    data, marked = loaded.data, marked_reversed(loaded)
    if reverse is not None:
        marked = select_columns(listed(reverse), data.item_names.tolist())
    scales, against = scale_scores(data, marked), _against_the_rest(data, marked)
    if against and reverse is None:
        doubtful = {name: [i for i in own.items if i in against] for name, own in scales.items()}
        raise InputError(_question({n: items for n, items in doubtful.items() if items}, scales))
    return scales, against


def _against_the_rest(data: Dataset, marked: list[str]) -> set[str]:
    """The items that seem reversed once the `marked` ones are turned round."""
    from itemgaps.data.structure import MOST_ITEMS, reversed_items  # brings scipy

    if data.n_items > MOST_ITEMS:
        return set()
    turned = np.isin(data.item_names, marked)[data.item] & data.observed
    score = np.where(turned, data.top_scores[data.item] - data.score, data.score)
    return set(data.item_names[reversed_items(data.with_scores(score))].tolist())


def _question(doubtful: dict[str, list[str]], scales: dict[str, ScaleScores]) -> str:
    turned = {item for scale in scales.values() for item in scale.turned}
    turned ^= {item for items in doubtful.values() for item in items}
    names = [item for scale in scales.values() for item in scale.items if item in turned]
    found = "; ".join(f"{some(items)} in {name}" for name, items in doubtful.items())
    return (
        f"Some items run against the rest of their scale, as reversed items do: {found}. To turn "
        f"them round, use {option('reverse', ','.join(names))}. That decides which end of a scale "
        "is high: if they point the right way, name that scale's other items in their place. To "
        f"sum all items as they are, use {option('reverse', '')}."
    )


def _notes(scales: dict[str, ScaleScores], against: set[str], means: bool) -> Iterator[str]:
    yield f"A person's score on a scale is the {'mean' if means else 'sum'} of its items."
    turned = {item: ends for scale in scales.values() for item, ends in scale.turned.items()}
    for ends in dict.fromkeys(turned.values()):
        yield f"Reversed, as {ends} - x: {some([i for i in turned if turned[i] == ends], 20)}."
    for name, scale in scales.items():
        if items := [item for item in scale.items if item in against]:
            yield f"Against the rest of {name}, which spoils its alpha and total: {some(items)}."
    if lacking := np.isnan(sum(scale.totals for scale in scales.values())).sum():
        yield (
            f"{counted(lacking, 'person')} with a gap count only in the scales that they "
            "completed. `itemgaps impute` keeps them."
        )
