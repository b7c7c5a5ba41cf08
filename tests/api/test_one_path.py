"""A command and a study give the same numbers on the same data."""

import numpy as np
import pandas as pd
import pytest
import yaml
from analyst import FORMULA, ITEMS, wide

import itemgaps

POPULATION = """
import numpy as np
import pandas as pd
from pathlib import Path
from itemgaps import Dataset, Factor, SamplingDesign, Truth

def read(file):
    frame = pd.read_csv(file, float_precision="round_trip")
    return frame, frame.filter(regex="^Q").to_numpy().ravel()

def population(rng, study_rng, *, file: Path, weighted: bool = False):
    frame, cells = read(file)
    person, item = np.divmod(np.arange(len(cells)), len(cells) // len(frame))
    persons = {"student": np.arange(len(frame)), "ability": frame["PV1"].to_numpy()}
    persons |= {name: frame[name].to_numpy() for name in ("ses", "w")}
    for name in ("group", "school"):
        codes, levels = pd.factorize(frame[name], sort=True)
        persons[name] = Factor(codes, tuple(levels))
    design = SamplingDesign(persons["w"] if weighted else None)
    items = {"item": np.arange(item.max() + 1)}
    return Dataset(person, item, cells == 1, persons, items, sampling=design), Truth({})

def gaps(data, truth, rng, *, file: Path):
    _, cells = read(file)
    return data.omit(cells == 9).omit(cells == 6, -2)
"""
CODES = {"items": "Q*", "omitted": 9, "not_reached": 6}


@pytest.fixture(scope="module")
def frame():
    rng, frame = np.random.default_rng(5), wide(300, omitted=0.15)
    frame.loc[rng.random(300) < 0.3, ITEMS[-3:]] = 6
    return frame.assign(w=rng.uniform(1, 4, 300), PV1=frame["ses"] + rng.normal(size=300))


@pytest.fixture
def study(frame, tmp_path):
    """One replication of a study whose population is the file."""
    frame.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "the_file.py").write_text(POPULATION)

    def replay(method, analysis, model=None, weighted=False):
        settings = {
            "replications": 1,
            "population": {"use": "the_file:population", "file": "data.csv", "weighted": weighted},
            "amputation": {"use": "the_file:gaps", "file": "data.csv"},
            "model": model or {},
            "methods": {"it": method},
            "analysis": analysis,
        }
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(settings))
        result = itemgaps.replay(tmp_path / "study.yaml", "it")
        assert not result.traceback
        return result.pooled.set_index("parameter")

    return replay


def assert_same(of_study, of_command, tolerance=1e-10):
    columns = ["estimate", "se"]
    np.testing.assert_allclose(of_study[columns], of_command[columns], atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "method, comparison",
    [({"use": "direct_likelihood"}, False), ({"use": "score_wrong", "not_reached": False}, True)],
)
def test_fit(study, frame, method, comparison):
    found = study(method, {"use": "mixed_model"}, {"formula": FORMULA})
    fitted = itemgaps.fit(frame, FORMULA, **CODES)
    # A study's fits stop a hundredth of a standard error from the maximum.
    assert_same(found[:3], (fitted.scored_wrong if comparison else fitted).tidy(), 1e-3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "wrong, gaps",
    [
        ("none", {}),
        ("omitted", {"omitted": "wrong"}),
        ("all", {"omitted": "wrong", "not_reached": "wrong"}),
    ],
)
def test_pv(study, frame, wrong, gaps, weighted):
    variables = ["ses", "group"]
    found = study(
        {"use": "dummy_coding", "variables": variables, **gaps},
        {"use": "latent_regression", "variables": variables},
        {"calibration": {"model": "2pl", "tolerance": 300e-9, **gaps}},
        weighted,
    )
    values = itemgaps.pv(
        frame.drop(columns="PV1"),
        variables,
        wrong=wrong,
        weights="w" if weighted else None,
        **CODES,
    )
    assert list(found.index) == values.tidy()["term"].tolist()
    assert_same(found, values.tidy(), 1e-8)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"weights": "w", "cluster": "school"}])
def test_summarise(study, frame, design):
    method = {"use": "direct_likelihood"}
    summary = itemgaps.summarise(frame, "PV1", by="group", formula="PV ~ group * ses", **design)
    found = study(method, {"use": "subgroups", "variables": ["group"], **design})
    means = ["mean[overall]", "mean[group=adulte]", "mean[group=élève]", "difference[group]"]
    assert_same(found.loc[means], pd.concat([summary.means, summary.differences]))
    analysis = {"use": "linear_regression", "formula": "ability ~ group * ses", **design}
    assert_same(study(method, analysis), summary.regression)
