"""Helpers for the tests of the commands that take a user's file."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit
from typer.testing import CliRunner

from itemgaps.cli.main import app

FORMULA = "score ~ ses + group + (1|student) + (1|item)"
ITEMS = [f"Q{j + 1}" for j in range(12)]


def run(*arguments):
    """What a command prints. It must succeed."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def run_json(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json"), parse_constant=refuse)


def refusal(*arguments):
    """The message of a command that must fail, without a traceback or any output."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert (done.exit_code, done.stdout) == (1, "")
    return done.stderr


def wide(persons=80, items=12, omitted=0.0, seed=0):
    """Rasch scores with 9 for omitted, ids with leading zeros, and a 0/1 covariate."""
    rng = np.random.default_rng(seed)
    ses = rng.normal(size=persons).round(2)
    ability = 0.5 * ses + rng.normal(size=persons)
    scores = rng.random((persons, items)) < expit(ability[:, None] - np.linspace(-1, 1, items))
    scores = np.where(rng.random(scores.shape) < omitted, 9, scores)
    background = {
        "student": [f"{k + 1:04}" for k in range(persons)],
        "school": [f"S{k % 8}" for k in range(persons)],
        "female": rng.integers(2, size=persons),
        "group": rng.choice(["élève", "adulte"], persons),
        "ses": ses,
    }
    return pd.DataFrame(background | {f"Q{j + 1}": scores[:, j] for j in range(items)})


def long(frame):
    """A row for each cell of a wide frame, by person."""
    items = list(frame.filter(regex=r"^Q\d"))
    melted = frame.melt([n for n in frame if n not in items], items, "item", "score")
    return melted.sort_values("student", kind="stable", ignore_index=True)
