"""Loading a user's data for a formula."""

from dataclasses import replace
from itertools import product

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import ordered
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.groups import restart_scope
from itemgaps.files.guess.names import SCHOOL
from itemgaps.files.load import load
from itemgaps.files.loaded import Loaded
from itemgaps.files.sampling import restart_error
from itemgaps.files.side_tables import read_side_table
from itemgaps.formula.parse import Formula, parse_formula
from itemgaps.formula.variables import check_scores_explained, with_expressions

# What a formula may call the scores where their column has another name, or there is none.
_SCORE_NAMES = ("score", "correct", "response", "resp", "answer", "y")


def load_for_formula(
    data: Data, text: str, layout: Layout, *, partial_credit: bool = False
) -> tuple[Loaded, Formula]:
    """The data with the columns that the formula reads. Its expressions are not yet computed."""
    formula = parse_formula(text)
    check_scores_explained(formula)
    source = read_table(data, layout)
    persons = read_side_table(layout.person_table, layout)
    items = read_side_table(layout.item_table, layout)
    names = {name for table in (source, persons, items) if table for name in table.names}
    loaded = load(
        source,
        replace(layout, person_table=persons, item_table=items),
        columns=list(formula.columns(names)),
        labels=formula.label_columns(names),
        response=formula.response,
        groups=formula.groups,
        partial_credit=partial_credit,
    )
    _check_response(formula.response, loaded.roles.score_column)
    _check_restarts(formula, loaded.roles.source, persons)
    return loaded, formula


def _check_restarts(formula: Formula, *tables: Source | None) -> None:
    """Refuse a random intercept that would merge the schools of several countries."""
    for term, table in product(formula.groups, filter(None, tables)):
        of_schools = SCHOOL.fullmatch(term[-1]) and set(term) <= set(table.names)
        if of_schools and (scope := restart_scope(table, term)):
            raise restart_error(term[-1], scope, f"(1|{':'.join([*scope, *term])})")


def _check_response(response: str, score_column: str | None) -> None:
    if response != score_column and response.lower() not in _SCORE_NAMES:
        scores = f"in the column {score_column!r}" if score_column else "the items' cells"
        raise InputError(
            f"The formula explains {response!r}, but the scores are {scores}. "
            "To explain them, write `score ~ ...`."
        )


def for_model(data: Dataset, formula: Formula) -> Dataset:
    """`data` with the formula's expressions, and with R's baseline for an id as a fixed effect."""
    fixed = formula._replace(groups=()).columns({*data.persons, *data.items})

    def with_sorted_id(table: Table, id_name: str) -> Table:
        ids = table[id_name]
        assert isinstance(ids, Factor)
        same = [name for name in fixed if table.get(name) is ids]
        return {**table, **dict.fromkeys(same, ordered(ids))} if same else table

    persons = with_sorted_id(data.persons, data.person_id)
    items = with_sorted_id(data.items, data.item_id)
    return with_expressions(replace(data, persons=persons, items=items), formula)
