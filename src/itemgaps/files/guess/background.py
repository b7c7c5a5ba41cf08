"""The columns that inform imputations and plausible values without being named.

Draws made without a variable understate its effect, so every usable column is taken.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Column, Factor, Table, is_missing, plain
from itemgaps.data.layout import select_columns
from itemgaps.errors import InputError
from itemgaps.files.covariates import Covariate
from itemgaps.files.guess.categories import as_modelled, nested, without_codes
from itemgaps.files.guess.derived import FROM_SCORES, Evidence, derived_columns
from itemgaps.files.guess.names import GROUP, YEAR
from itemgaps.files.guess.not_asked import not_asked
from itemgaps.files.guess.unusable import OF_SAMPLING, unusable_columns
from itemgaps.files.loaded import Loaded
from itemgaps.wording import counted, option, some


def default_background(loaded: Loaded, taken: Collection[str] = ()) -> tuple[Loaded, Table]:
    """The usable person columns but those `taken`, and the file with a reading that tells of them.

    `loaded` has every column. Groups and few values are Factors, and other columns numbers.
    """
    forced, reasons = _said(loaded, taken)
    free = loaded.data.persons.keys() - {*taken, *reasons}
    read = {name: without_codes(c) for name, c in loaded.covariates.items() if name in free}
    ticked = {name: _with_ticks(covariate.values) for name, covariate in read.items()}
    columns = {name: column for name, column in ticked.items() if _varies(column)}
    evidence = Evidence.of(loaded)
    guessed = _guessed(loaded, columns, evidence)
    reasons |= {name: reason for name, reason in guessed.items() if name not in forced}
    usable = {name: column for name, column in columns.items() if name not in reasons}
    background = nested(as_modelled(usable, evidence.estimate), loaded.data.persons)
    reasons |= {name: reason for name, reason in _repeats(background) if name not in forced}
    background = {name: column for name, column in background.items() if name not in reasons}
    named = {name: c for name, c in loaded.covariates.items() if name in taken}
    used = {name: read[name] for name in background}
    return _with_covariates(loaded, named, used, reasons), background


def _said(loaded: Loaded, taken: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The columns that the user wants in, and those that the user wants out with that reason."""
    available = list(loaded.covariates)
    forced = select_columns(loaded.layout.use, available)
    unwanted = select_columns(loaded.layout.leave_out, [*available, *loaded.roles.source.names])
    if both := [name for name in unwanted if name in forced or name in taken]:
        raise InputError(f"{some(both)} cannot be used and also be in {option('leave_out')}.")
    if varying := [name for name in forced if name not in loaded.data.persons]:
        raise InputError(f"{some(varying)} must have one value for each person, but has several.")
    return forced, dict.fromkeys(unwanted, "you asked")


def _varies(column: Column) -> bool:
    values = plain(column)[~is_missing(column)]
    return bool((values != values[:1]).any())


def _with_ticks(column: Column) -> Column:
    """The column, or where it has one value, as a box that is ticked or left empty, who has it."""
    return column if _varies(column) else 1.0 - is_missing(column)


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
) -> Loaded:
    """The file with only these covariates in its reading, and notes on the others."""
    recorded = loaded.gaps.recorded
    unasked = not_asked(used, loaded.roles, loaded.joined.get("person"), loaded.booklets)
    recorded = replace(recorded, not_asked={**recorded.not_asked, **unasked})
    return replace(
        loaded,
        gaps=replace(loaded.gaps, recorded=recorded),
        covariates={**named, **used},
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
