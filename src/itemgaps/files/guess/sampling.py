"""The sampling design that a file's columns show, as far as the user has not named it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from itemgaps.data.layout import listed
from itemgaps.files.cells import combine
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.groups import restart_scope
from itemgaps.files.guess.names import (
    A_SCHOOL,
    ANY_ID,
    CLASS,
    COUNTRY,
    OF_DESIGN,
    OTHER_WEIGHT,
    PERSON,
    PSU,
    SAMPLE_ROWS,
    SAMPLING_WEIGHT,
    SITE,
    WEIGHT,
    YEAR,
    named,
)
from itemgaps.files.guess.replicates import replicates_of
from itemgaps.options import Sampling

MANY_SCHOOLS = 10
_MANY_CLASSES = 15  # Fewer may be school years, or social classes.
_FEWEST_IN_A_CLUSTER = 5
_NO_CLUSTERS = re.compile(
    "|".join(p.pattern for p in (COUNTRY, OF_DESIGN, PERSON, YEAR)) + "|.*strat.*|total|score",
    re.IGNORECASE,
)

_ZONES = {"JKZONE": ("JKREP", "JKINDIC"), "JKZONES": ("JKREPS",), "JKCZONE": ("JKCREP",)}
_BEFORE_2015 = re.compile(r"[ab]s[ag]\w{3}(m[1-5]|r[1-3])\..*", re.IGNORECASE)  # the IEA's files


class Guess(NamedTuple):
    """The design that is `sure`, and a fuller one where more may belong to it, with the doubts."""

    sure: Sampling
    fuller: Sampling | None
    doubts: list[str]


def guess_sampling(table: Source, said: Sampling, analysed: Collection[str]) -> Guess:
    """Fill in what `said` leaves open. A column that is `analysed` is no weight."""
    sure, doubts = said, []
    doubtful: dict[str, Any] = {}
    if said.weights is None and (weights := weight_columns(table, analysed)):
        certain = (n for n in weights if SAMPLING_WEIGHT.fullmatch(n) or replicates_of(table, n))
        if weight := next(certain, None):
            sure = replace(sure, weights=weight)
        else:
            doubtful["weights"] = weights[0]
            doubts.append(f"{weights[0]} may be a sampling weight")
    errors: dict[str, Any]
    if said.cluster or said.jk_zone or said.replicates:
        errors, doubt = {}, ""
    else:
        errors, doubt = _errors(table, sure, analysed)
    if doubt:
        doubtful |= errors
        doubts.append(doubt)
    else:
        sure = replace(sure, **errors)
    return Guess(sure, replace(sure, **doubtful) if doubtful else None, doubts)


def weight_columns(table: Source, analysed: Collection[str]) -> list[str]:
    """The columns that could be sampling weights, the likeliest first."""
    names = {*named(WEIGHT, table.names), *named(SAMPLING_WEIGHT, table.names)} - {*analysed}
    found = [
        name
        for name in table.names
        if name in names and not OTHER_WEIGHT.fullmatch(name) and _may_weigh(table, name)
    ]
    return sorted(found, key=lambda name: not SAMPLING_WEIGHT.fullmatch(name))


def _may_weigh(table: Source, name: str) -> bool:
    if SAMPLING_WEIGHT.fullmatch(name):
        return True
    values = table.numbers(name)
    known = np.zeros(0) if values is None else values[~np.isnan(values)]
    return len(known) > 1 and 0 <= known.min() < known.max() < np.inf


def _errors(table: Source, said: Sampling, analysed: Collection[str]) -> tuple[dict, str]:
    """The options that give the standard errors, and any doubt about them."""
    columns, count = (
        _schools(table, listed(said.strata), analysed) if said.cluster is None else ([], 0)
    )
    replicated = {} if said.strata else _jackknife(table, said) or _replicates(table, said)
    errors = replicated or ({"cluster": columns} if columns else {})
    compared = [*named(A_SCHOOL, analysed), *(n for n in named(CLASS, analysed) if _many(table, n))]
    if errors and (compared := compared or [name for name in columns[-1:] if name in analysed]):
        return errors, f"the levels of {compared[0]} are compared, but may also be a sample"
    if replicated or not columns:
        return errors, ""
    known = any(pattern.fullmatch(columns[-1]) for pattern in (A_SCHOOL, PSU, CLASS))
    if known and _many(table, columns[-1], count):
        return errors, ""
    return errors, f"the {count} levels of {'/'.join(columns)} may be a sample of clusters"


def _many(table: Source, name: str, count: int = 0) -> bool:
    fewest = _MANY_CLASSES if CLASS.fullmatch(name) else MANY_SCHOOLS
    return (count or len(table.cells(name).levels)) >= fewest


def _schools(table: Source, strata: list[str], analysed: Collection[str]) -> tuple[list[str], int]:
    """The id of the schools or the like, after any units in which it restarts; their number."""
    names = [name for name in table.names if name not in strata]
    for candidates in _candidates(table, names, analysed):
        found = [[*restart_scope(table, [name]), name] for name in candidates]
        ids = [combine([table.cells(name) for name in columns]).codes for columns in found]
        counts = [len(np.unique(codes[codes >= 0])) for codes in ids]
        usable = [k for k, count in enumerate(counts) if 1 < count < np.sum(ids[k] >= 0)]
        if usable:
            best = max(usable, key=counts.__getitem__)
            return found[best], counts[best]
    return [], 0


def _candidates(table: Source, names: list[str], analysed: Collection[str]) -> Iterator[list[str]]:
    """The columns that may hold clusters: by their names, the surest first, or by their values."""
    yield from (named(pattern, names) for pattern in (A_SCHOOL, PSU, CLASS, SITE))
    others = [name for name in names if name not in analysed and not _NO_CLUSTERS.fullmatch(name)]
    yield [name for name in others if _may_hold_clusters(table, name)]


def _may_hold_clusters(table: Source, name: str) -> bool:
    """Many codes that several persons share, in blocks of rows or under the name of an id."""
    first = table.head(name, SAMPLE_ROWS).dropna().to_numpy()
    in_blocks = _FEWEST_IN_A_CLUSTER * np.count_nonzero(first[1:] != first[:-1]) < len(first)
    if not (in_blocks or ANY_ID.fullmatch(name)):
        return False
    numbers = table.numbers(name)
    if numbers is not None and np.nan_to_num(numbers % 1).any():
        return False
    sizes = np.bincount(table.cells(name).codes.clip(min=-1) + 1)[1:]
    return len(sizes) >= _MANY_CLASSES and bool(np.median(sizes) >= _FEWEST_IN_A_CLUSTER)


def _jackknife(table: Source, said: Sampling) -> dict:
    """Both halves of a zone serve since TIMSS 2015, and one in its other files and sister studies.

    The two ways estimate the same variance, so that a wrong choice only misses the official digits.
    """
    spelled = {name.upper(): name for name in table.names}
    pairs = [(zone, half) for zone, halves in _ZONES.items() for half in halves]
    found = [pair for pair in pairs if set(pair) <= spelled.keys()]
    if not found or said.jk_zone is not None or said.jk_rep is not None:
        return {}
    old = bool(table.path and _BEFORE_2015.fullmatch(table.path.name))
    zone, half = map(spelled.get, found[0])
    return {"jk_zone": zone, "jk_rep": half, "jk_both": found[0] == pairs[0] and not old}


def _replicates(table: Source, said: Sampling) -> dict:
    return replicates_of(table, said.weights) if said.weights and said.replicates is None else {}
