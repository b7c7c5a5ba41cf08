"""The engine against lme4 and glmmTMB on a simulated data set (tests/fixtures/mixed.R)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from slow_mixed import fit

from itemgaps.data.dataset import Dataset, Factor, numbered

FIXTURES = Path(__file__).parents[2] / "fixtures"
FITS = json.loads((FIXTURES / "mixed.json").read_text())["fits"]


@pytest.fixture(scope="module")
def data():
    frame = pd.read_csv(FIXTURES / "mixed.csv")
    columns = {name: frame[name].to_numpy(float) for name in frame.select_dtypes("number")}
    for name in ("kind", "gender"):
        codes, levels = pd.factorize(frame[name], sort=True)
        columns[name] = Factor(codes, tuple(levels))
    person, item, score = frame["person"] - 1, frame["item"] - 1, frame["score"]
    tables = {"person_id": numbered(72)}, {"item_id": numbered(18)}, columns
    return Dataset(person.to_numpy(), item.to_numpy(), score.to_numpy(np.int8), *tables)


def reversed_members(name):
    """lme4 writes the group of school/seat as seat:school, and its levels likewise."""
    return ":".join(reversed(name.split(":")))


@pytest.mark.parametrize("r", FITS, ids=[r["formula"] for r in FITS])
def test_agrees_with_lme4_and_glmmtmb(data, r):
    ours = fit(r["formula"], data)

    assert ours.converged
    assert list(ours.names) == list(r["fixed"])
    assert ours.coefficients == pytest.approx(list(r["fixed"].values()), abs=1e-3)
    variances = {reversed_members(group): value for group, value in r["variances"].items()}
    assert ours.variances == pytest.approx(variances, abs=1e-3)
    assert ours.loglik == pytest.approx(r["loglik"], abs=1e-3)
    assert ours.se == pytest.approx(r["se_hessian"], rel=0.005)
    assert fit(r["formula"], data, "conditional").se == pytest.approx(
        r["se_conditional"], rel=0.005
    )

    effects = r["effects"]
    group = reversed_members(effects["group"])
    at = [ours.levels[group].index(reversed_members(str(level))) for level in effects["levels"]]
    assert len(at) == 5
    assert ours.effects[group][at] == pytest.approx(effects["modes"], abs=1e-3)
    assert ours.effect_variances[group][at] ** 0.5 == pytest.approx(effects["sd"], abs=1e-3)
