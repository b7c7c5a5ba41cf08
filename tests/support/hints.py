"""Reading a frame, and following the hints with which it is refused."""

import ast
import re

import numpy as np
import pytest

from itemgaps import InputError
from itemgaps.data.layout import Layout
from itemgaps.files.load import load

NOT_GIVEN = -3


def read(frame, columns=(), partial_credit=False, **layout):
    return load(frame, Layout(**layout), columns=columns, partial_credit=partial_credit)


def scores(loaded):
    """Persons x items, with -1 for omitted, -2 for not reached and NOT_GIVEN."""
    data = loaded.with_gaps()
    grid = np.full((data.n_persons, data.n_items), NOT_GIVEN)
    grid[data.person, data.item] = data.score
    return grid.tolist()


def hints(frame, *arguments, **layout):
    """The options that the refusal of a frame spells out, each as a keyword."""
    with pytest.raises(InputError) as refusal:
        read(frame, *arguments, **layout).with_gaps()
    spelled = re.findall(r"(?<= )(\w+)=('[^']*'|True)", str(refusal.value))
    return [{name: ast.literal_eval(value)} for name, value in spelled]
