"""The columns that inform imputations and plausible values without being named.

Draws made without a variable understate its effect, so every usable column is taken.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Column, Factor, Table, is_missing, varies
from itemgaps.data.layout import select_columns
from itemgaps.errors import InputError
from itemgaps.files.covariates import Covariate
from itemgaps.files.guess.categories import are_whole, as_modelled, nested, without_codes
from itemgaps.files.guess.derived import FROM_SCORES, Evidence, derived_columns
from itemgaps.files.guess.names import BOOKLET, GROUP, SAMPLE_ROWS, YEAR
from itemgaps.files.guess.not_asked import not_asked
from itemgaps.files.guess.unusable import OF_SAMPLING, is_a_weight, unusable_columns
from itemgaps.files.loaded import Loaded
from itemgaps.limits import check_memory
from itemgaps.wording import counted, option, some

_BYTES_A_CELL = 10
_MOST_ANSWERS = 1000


def default_background(loaded: Loaded, taken: Collection[str] = ()) -> tuple[Loaded, Table]:
    """The usable person columns but those `taken`, and the file with a reading that tells of them.

    Groups and few values are Factors, and other columns numbers.
    """
    forced, reasons = _said(loaded, taken)
    loaded, read = _with_every_column(loaded, forced, reasons)
    if varying := [name for name in forced if name not in read]:
        raise InputError(f"{some(varying)} must have one value for each person, but has several.")
    read = {name: without_codes(c) for name, c in read.items() if name not in {*taken, *reasons}}
    ticked = {name: _with_ticks(covariate.values) for name, covariate in read.items()}
    columns = {name: column for name, column in ticked.items() if varies(column)}
    evidence = Evidence.of(loaded)
    guessed = _guessed(loaded, columns, evidence)
    reasons |= {name: reason for name, reason in guessed.items() if name not in forced}
    usable = {name: column for name, column in columns.items() if name not in reasons}
    background = nested(as_modelled(usable, evidence.estimate), loaded.data.persons)
    reasons |= {name: reason for name, reason in _repeats(background) if name not in forced}
    background = {name: column for name, column in background.items() if name not in reasons}
    named = {name: c for name, c in loaded.covariates.items() if name in taken}
    used = {name: read[name] for name in background}
    return _with_covariates(loaded, named, used, reasons, background), background


def _said(loaded: Loaded, taken: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The columns that the user wants in, and those that the user wants out with that reason."""
    available = loaded.tables.readable([*loaded.covariates, *loaded.tables.available])
    forced = select_columns(loaded.layout.use, available)
    unwanted = select_columns(loaded.layout.leave_out, [*available, *loaded.roles.source.names])
    if both := [name for name in unwanted if name in forced or name in taken]:
        raise InputError(f"{some(both)} cannot be used and also be in {option('leave_out')}.")
    return forced, dict.fromkeys(unwanted, "you asked")


def _with_every_column(
    loaded: Loaded, forced: list[str], unwanted: Collection[str]
) -> tuple[Loaded, dict[str, Covariate]]:
    """The persons' columns, and the file with the others and with those of groups and booklets."""
    persons = {name: c for name, c in loaded.covariates.items() if name in loaded.data.persons}
    skipped = {name for name in unwanted if not GROUP.fullmatch(name)}
    count = len({*loaded.tables.readable(loaded.tables.available)} - skipped)
    check_memory(
        _BYTES_A_CELL * count * loaded.data.n_persons,
        f"Choosing the background from {count:,} columns",
        f"Name those that are not needed in {option('leave_out')}.",
    )
    kept, titles = [], loaded.roles.source.titles
    for column in loaded.other_columns(skipped):
        name, level, covariate = column
        if level != "person" or GROUP.fullmatch(name) or BOOKLET.fullmatch(name):
            kept.append(column)
        if level == "person":
            weighs = name not in forced and is_a_weight(
                name, titles.get(name, ""), covariate.values
            )
            persons[name] = _first_rows(covariate) if weighs else _narrowed(covariate)
    return loaded.with_columns(kept), persons


def _first_rows(covariate: Covariate) -> Covariate:
    """Enough to tell of a weight, which is never used."""
    return covariate[np.arange(min(len(covariate.gaps), SAMPLE_ROWS))]


def _narrowed(covariate: Covariate) -> Covariate:
    """A question's answers in half the space. `widened` undoes this."""
    values = covariate.values
    if isinstance(values, Factor):
        return covariate
    known = values[covariate.gaps == 0]
    small = are_whole(known) and np.abs(known).max(initial=0) <= _MOST_ANSWERS
    return replace(covariate, values=values.astype(np.float32)) if small else covariate


def _with_ticks(column: Column) -> Column:
    """The column, or where it has one value, as a box that is ticked or left empty, who has it."""
    return column if varies(column) else 1.0 - is_missing(column)


def _guessed(loaded: Loaded, columns: Table, evidence: Evidence) -> dict[str, str]:
    """The columns that are no background, each with the reason."""
    reasons = unusable_columns(loaded, columns)
    for name in columns.keys() & loaded.booklets - reasons.keys():
        # A school year may decide the booklet. One that was handed out in turn says nothing.
        of_persons = GROUP.fullmatch(name) or YEAR.fullmatch(name)
        if not (of_persons or evidence.differs_by(columns[name])):
            reasons[name] = OF_SAMPLING
    rest = {name: column for name, column in columns.items() if name not in reasons}
    derived = derived_columns(rest, evidence, loaded.roles.source.titles)
    return reasons | dict.fromkeys(derived, FROM_SCORES)


def _repeats(background: Table) -> Iterator[tuple[str, str]]:
    """The complete factors that divide the persons as an earlier one does: a name and its code."""
    seen: dict[bytes, str] = {}
    for name, column in background.items():
        if isinstance(column, Factor) and not is_missing(column).any():
            groups = pd.factorize(column.codes)[0].astype(np.int32).tobytes()
            if (first := seen.setdefault(groups, name)) != name:
                yield name, f"the same groups as {first}"


def _with_covariates(
    loaded: Loaded,
    named: Mapping[str, Covariate],
    used: Mapping[str, Covariate],
    reasons: Mapping[str, str],
    background: Table,
) -> Loaded:
    """The file with only these covariates in its reading, and notes on the others."""
    recorded = loaded.gaps.recorded
    recorded = recorded.with_person_columns({**background, **recorded.persons})
    unasked = not_asked(used, loaded.roles, loaded.joined.get("person"), loaded.booklets)
    recorded = replace(recorded, not_asked={**recorded.not_asked, **unasked})
    return replace(
        loaded,
        gaps=replace(loaded.gaps, recorded=recorded),
        covariates={
            **named,
            **{n: replace(c, values=recorded.persons[n]) for n, c in used.items()},
        },
        notes=(*loaded.notes, *_notes(reasons, used)),
    )


def _notes(reasons: Mapping[str, str], used: Mapping[str, Covariate]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        count = f" ({counted(len(names), 'column')})" if len(names) > 8 else ""
        yield f"Left out of the background, as {reason}: {some(names)}{count}."
    if FROM_SCORES in by_reason:
        yield f"If one of those was measured apart from this test, name it in {option('use')}."
    if doubtful := [name for name, covariate in used.items() if covariate.doubt]:
        yield (
            f"Values of {some(doubtful)} may be codes. The model takes them as gaps; among "
            "categories they are not replaced by draws."
        )
