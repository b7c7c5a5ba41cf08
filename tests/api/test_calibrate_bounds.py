"""A variance at zero, a correlation of one and too few answers get a result or their cause."""

import numpy as np
import pytest
from designs import answers, frame_of

import itemgaps
from itemgaps.errors import EstimationError

B = np.linspace(-1, 1, 6)


def calibrate(abilities, rng, edit=lambda frame: frame, **options):
    frame = edit(frame_of(np.hstack([answers(rng, own, B) for own in abilities])))
    scales = {f"s{k}": f"Q{6 * k + 1:02}:Q{6 * k + 6:02}" for k in range(len(abilities))}
    return itemgaps.calibrate(frame, scales=scales, **options)


def words(*arguments, **options):
    try:
        return " ".join(calibrate(*arguments, **options).to_dict()["notes"])
    except EstimationError as error:
        return str(error)


def test_free_slopes_do_not_hide_a_scale_without_variance():
    """Chance passes for a common ability in a few samples of a thousand."""
    streams = map(np.random.default_rng, range(10))
    said = [words([rng.normal(size=600), np.zeros(600)], rng) for rng in streams]
    assert sum("scale s1 go together no more than by chance" in own for own in said) >= 9
    assert not any("s0 go together" in own or "nearly repeats" in own for own in said)


def test_a_scale_with_half_its_items_reversed_has_a_variance():
    rng = np.random.default_rng(0)
    said = words([rng.normal(size=600)], rng, lambda f: f.assign(**1 - f.loc[:, "Q01":"Q03"]))
    assert "by chance" not in said


def test_scales_that_are_one_have_standard_errors():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        result = calibrate([1.5 * rng.normal(size=300)] * 4, rng)
        assert result.tidy()["se_a"].between(0.05, 2).all()
        assert result.correlations["correlation"].min() > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_scale_that_few_answered_is_not_blamed_on_repeated_items(seed):
    def thinned(frame):
        frame = frame.astype(dict.fromkeys(frame.columns[7:], float))
        frame.iloc[4:, 7:] = np.nan
        return frame

    rng = np.random.default_rng(seed)
    with pytest.raises(EstimationError, match="4 persons"):
        calibrate([rng.normal(size=300)] * 2, rng, thinned)
