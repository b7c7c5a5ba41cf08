"""The study analyses `summary` and `scales` give the numbers of `summarise`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import stdtrit

import itemgaps
from itemgaps import Dataset, Factor, SamplingDesign
from itemgaps.analyse.summary import scales, summary
from itemgaps.data.layout import Layout
from itemgaps.files.load import load
from itemgaps.models.model import Model


def test_summary_names_the_rows_of_summarise():
    rng = np.random.default_rng(0)
    school, sex, x = np.arange(240) // 12, rng.integers(2, size=240), rng.normal(size=240)
    weights, y = rng.uniform(1, 3, 240), rng.normal(size=20)[school] + x + rng.normal(size=240)
    columns = {"ability": y, "school": school * 1.0, "sex": Factor(sex, ("f", "m")), "x": x}
    data = Dataset.of_persons(240, columns, SamplingDesign(weights, school))
    asked = {"by": "sex", "icc": "school", "percentiles": 50, "correlate": "x"}
    found = summary(data, Model(), formula="ability ~ x", **asked)
    frame = pd.DataFrame({**columns, "sex": np.array(["f", "m"])[sex], "w": weights})
    expected = itemgaps.summarise(frame, formula="ability ~ x", weights="w", **asked)
    for name, table, row in (
        ("mean[overall]", expected.means, 0),
        ("mean[sex=m]", expected.means, 2),
        ("difference[sex=m - f]", expected.differences, 0),
        ("sd[overall]", expected.distribution, 0),
        ("percentile_50[overall]", expected.distribution, 1),
        ("correlation[ability, x; sex=f]", expected.correlations, 1),
        ("x", expected.regression, 1),
        ("icc[school]", expected.variances, 2),
    ):
        k = found.names.index(name)
        own = found.estimates[k], np.sqrt(found.variances[k]), found.df[k]
        assert own == pytest.approx(tuple(table.loc[row, ["estimate", "se", "df"]]))


def test_scales_turns_the_reversed_items():
    rng = np.random.default_rng(1)
    ratings = np.clip(np.rint(3 + rng.normal(size=(200, 1)) + rng.normal(size=(200, 6))), 1, 5)
    frame = pd.DataFrame(ratings.astype(int), columns=["A1", "A2", "A3", "B1", "B2", "B3"])
    layout = Layout(scales={"a": "A*", "b": "B*"})
    data = load(frame.assign(A2=6 - frame["A2"]), layout, partial_credit=True).data
    result = scales(data, Model(), reverse="A2")
    found = dict(zip(result.names, result.estimates, strict=True))
    a, b = ratings[:, :3].sum(axis=1), ratings[:, 3:].sum(axis=1)
    assert (found["total[a]"], found["mean[a]"]) == pytest.approx((a.mean(), a.mean() / 3))
    assert found["alpha[a]"] == pytest.approx(1.5 * (1 - ratings[:, :3].var(0).sum() / a.var()))
    assert found["correlation[a, b]"] == pytest.approx(np.corrcoef(a, b)[0, 1])


def test_the_intervals_of_variances_cover_in_few_schools():
    """With the degrees of freedom of a mean, both cover under 90%."""
    rng, school = np.random.default_rng(3), np.arange(150) // 15
    persons = {"person": np.arange(150), "school": Factor(school, tuple("abcdefghij"))}
    nothing, design = np.zeros(0, dtype=int), SamplingDesign(clusters=school)
    data = Dataset(nothing, nothing, nothing, persons, {"item": np.arange(1)}, sampling=design)
    covered = []
    for _ in range(300):
        ability = rng.normal(rng.normal(0, 0.3**0.5, 10)[school], 0.7**0.5)
        found = summary(data.with_person_columns({"ability": ability}), Model(), icc="school")
        rows = [found.names.index(name) for name in ("sd[overall]", "icc[school]")]
        reach = stdtrit(found.df[rows], 0.975) * np.sqrt(found.variances[rows])
        covered.append(np.abs(found.estimates[rows] - [1, 0.3]) < reach)
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)
