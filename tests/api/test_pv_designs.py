"""pv where not everyone has the same items, and on an assessment's file as it was released."""

import numpy as np
import pytest
from designs import frame_of, multistage, school_years
from usual_questions import case, intraclass

import itemgaps

BOOKLETS = {"model": "rasch", "empty": "not-administered"}


def values(result, stem="PV"):
    return result.frame.filter(regex=rf"^{stem}\d+$").to_numpy().T


@pytest.mark.parametrize("named", [{}, {"categorical": "grade"}])
def test_years_with_their_own_booklets_keep_their_difference(named):
    scores, grade, theta, _ = school_years(np.random.default_rng(0), persons=4000)
    drawn = values(itemgaps.pv(frame_of(scores, grade=grade), **BOOKLETS, **named))
    found = drawn[:, grade == 5].mean() - drawn[:, grade == 3].mean()
    assert found == pytest.approx(theta[grade == 5].mean() - theta[grade == 3].mean(), abs=0.12)


def test_no_difference_is_reported_between_groups_that_no_item_links():
    scores, grade, *_ = school_years(np.random.default_rng(1), shared=0)
    result = itemgaps.pv(frame_of(scores, grade=grade), categorical="grade", **BOOKLETS)
    assert result.tidy()["term"].tolist() == ["(Intercept)", "residual variance"]
    assert "No item links grade" in str(result)


def test_the_route_through_a_multistage_test_is_no_predictor():
    scores, route, theta, _ = multistage(np.random.default_rng(2))
    result = itemgaps.pv(frame_of(scores, level=route), **BOOKLETS)
    assert result.conditioned_on == []
    assert values(result)[:, route == 1].mean() - values(result).mean() == pytest.approx(
        theta[route == 1].mean() - theta.mean(), abs=0.06
    )


@pytest.mark.parametrize("left_out", [None, "BSM*,BSS*"])
def test_new_zealands_schools_differ_as_in_the_official_values(reference_data, left_out):
    result = itemgaps.pv(reference_data / "bsanzlm8.rdata", items="ME*", leave_out=left_out)
    school = result.frame["IDSCHOOL"].factorize()[0]
    official = result.frame.filter(regex="^BSMMAT").to_numpy(float).T
    ours, theirs = (np.mean([intraclass(v, school) for v in s]) for s in (values(result), official))
    assert ours == pytest.approx(theirs, abs=0.03)
    assert not [name for name in result.conditioned_on if name.startswith(("BSM", "BSS", "TOT"))]


def test_mathematics_and_science_correlate_as_in_the_official_values(reference_data):
    scales = {"math": "ME*", "science": "SE*"}
    result = itemgaps.pv(reference_data / "bsanzlm8.rdata", scales=scales)
    pairs = zip(values(result, "math_PV"), values(result, "science_PV"), strict=True)
    assert 0.83 < np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs]) < 0.92


def test_a_single_class_needs_no_options():
    noted = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        made = case(rng, rng.normal(size=25), {}, {})
        result = itemgaps.pv(made.frame)
        assert np.corrcoef(values(result).mean(axis=0), made.ability)[0, 1] > 0.6
        if "slopes have a prior" in str(result):
            noted.append(made.frame)
    with pytest.raises(itemgaps.InputError, match="grows without limit"):
        itemgaps.calibrate(noted[0], priors=False)
