"""The persons to whom a background question does not apply, or was not put."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from itemgaps.files.cells import first_rows, group_codes
from itemgaps.files.covariates import Covariate
from itemgaps.files.guess.names import ASKED_APART
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined

_CHANCE = 1e-6


def not_asked(
    covariates: Mapping[str, Covariate],
    roles: Roles,
    person_table: Joined | None,
    booklets: Collection[str],
) -> dict[str, np.ndarray]:
    """For each person column: those whose code says so, and any country or form that lacks it.

    Where all of a school's values are empty, it was asked and did not answer.
    """
    gappy = {name: covariate for name, covariate in covariates.items() if covariate.gaps.any()}
    groupings = list(_countries_and_forms(roles, person_table, booklets)) if gappy else []
    masks = {
        name: np.any([c.not_asked, *_empty_groups(c.gaps != 0, groupings)], axis=0)
        for name, c in gappy.items()
    }
    return {name: mask for name, mask in masks.items() if mask.any()}


def _countries_and_forms(
    roles: Roles, person_table: Joined | None, booklets: Collection[str]
) -> Iterator[np.ndarray]:
    """Each person's group in these columns, from 1 on, whether they were read or not."""
    tables = [(roles.source, first_rows(roles.person.codes))]
    tables += [(person_table.source, person_table.rows)] if person_table else []
    for source, rows in tables:
        for name in source.names:
            asked_apart = name in booklets or ASKED_APART.fullmatch(name)
            if asked_apart and (codes := group_codes(source.column(name), rows)) is not None:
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
