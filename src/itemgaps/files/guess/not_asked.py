"""The persons to whom a background question does not apply, or was not put."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from itemgaps.data.dataset import plain
from itemgaps.files.cells import first_rows
from itemgaps.files.covariates import Covariate
from itemgaps.files.guess.designs import as_bits
from itemgaps.files.guess.groups import group_codes
from itemgaps.files.guess.names import ASKED_APART, GROUP, MOST_VALUES, SAMPLE_ROWS
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined

_CHANCE = 1e-6
_FIRST_WORDS = 64  # of persons, among whom most answers already go with most columns


def not_asked(
    covariates: Mapping[str, Covariate],
    roles: Roles,
    person_table: Joined | None,
    booklets: Collection[str],
) -> dict[str, np.ndarray]:
    """For each person column: those whose code says so, and any country or form that lacks it, or
    any answer to a filter question, as the unemployed lack a wage.

    Where all of a school's values are empty, it was asked and did not answer.
    """
    gappy = {name: covariate for name, covariate in covariates.items() if covariate.gaps.any()}
    groupings = list(_countries_and_forms(roles, person_table, booklets)) if gappy else []
    filters = _filters(covariates, gappy) if gappy else {}
    masks = {}
    for name, own in gappy.items():
        empty = _empty_groups(own.gaps != 0, [*groupings, *filters[name]])
        masks[name] = np.any([own.not_asked, *empty], axis=0)
    return {name: mask for name, mask in masks.items() if mask.any()}


def _filters(
    covariates: Mapping[str, Covariate], gappy: Mapping[str, Covariate]
) -> dict[str, list[np.ndarray]]:
    """For each incomplete column, the answers to other questions after which nobody has it, each as
    the group 1. A group that lacks most columns has merely returned no questionnaire."""
    known = np.vstack([as_bits(own.gaps[None] == 0) for own in gappy.values()])
    some_words = slice(None, None, -(-known.shape[1] // _FIRST_WORDS))
    sampled = known[:, some_words].copy()
    names, most = np.array(list(gappy)), max((len(covariates) - 1) / 2, 1)
    found: dict[str, list[np.ndarray]] = {name: [] for name in gappy}
    for name, own in covariates.items():
        values = plain(own.values)
        answers = np.unique(values[:SAMPLE_ROWS][own.gaps[:SAMPLE_ROWS] == 0])
        if GROUP.fullmatch(name) or len(answers) > MOST_VALUES:
            continue
        members = values == answers[:, None]
        for group, bits in zip(members, as_bits(members), strict=True):
            lacks = np.flatnonzero(~np.any(sampled & bits[some_words], axis=1))
            lacks = lacks[~np.any(known[lacks] & bits, axis=1)]
            for skipped in names[lacks].tolist() if len(lacks) <= most else ():
                found[skipped].append(group.astype(np.int8))
    return found


def _countries_and_forms(
    roles: Roles, person_table: Joined | None, booklets: Collection[str]
) -> Iterator[np.ndarray]:
    """Each person's group in these columns, from 1 on, whether they were read or not."""
    tables = [(roles.source, first_rows(roles.person.codes))]
    tables += [(person_table.source, person_table.rows)] if person_table else []
    for source, rows in tables:
        for name in source.names:
            asked_apart = name in booklets or ASKED_APART.fullmatch(name)
            if asked_apart and (codes := group_codes(source, name, rows)) is not None:
                yield codes


def _empty_groups(missing: np.ndarray, groupings: list[np.ndarray]) -> Iterator[np.ndarray]:
    """The persons of groups that are too large to be empty at the other groups' rate of gaps."""
    for group in groupings:
        sizes = np.bincount(group)
        empty = np.bincount(group, missing) == sizes
        empty[0] = False
        others = missing[~empty[group]]
        rate = max(others.mean(), 0.25) if len(others) else 1.0
        yield (empty & (sizes * np.log(rate) < np.log(_CHANCE)))[group]
