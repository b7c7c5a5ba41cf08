import numpy as np
import pytest
from scipy import stats

from itemgaps.ampute.mechanisms import mcar
from itemgaps.analyse.subgroups import subgroups
from itemgaps.errors import InputError
from itemgaps.generate.booklets import booklets
from itemgaps.models.model import Model


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    return booklets(rng, rng, persons=200, group_means=(-1, 1), effects=(0.5,), categories=0)


@pytest.mark.filterwarnings("error")
def test_statistics_agree_with_scipy(sample):
    data, truth = sample
    ability = np.where(np.arange(200) < 20, np.nan, truth.ability)
    whole = data.with_person_columns({"ability": ability})
    data = whole
    for variable in ("bv1", "bv2"):
        data = mcar(data, truth, np.random.default_rng(2), rate=0.2, variable=variable)
    result = subgroups(data, Model())
    assert result.names == subgroups(whole, Model()).names
    found = dict(
        zip(result.names, zip(result.estimates, result.variances, strict=True), strict=True)
    )

    codes, x, y = data.persons["bv1"].codes[20:], data.persons["bv2"][20:], ability[20:]
    for level, code in (("missing", -1), ("low", 0), ("high", 1)):
        own = y[codes == code]
        assert found[f"n[bv1={level}]"][0] == len(own)
        assert found[f"mean[bv1={level}]"] == pytest.approx((own.mean(), stats.sem(own) ** 2))
        assert found[f"sd[bv1={level}]"][0] == pytest.approx(own.std(ddof=1))
    difference, variance = found["difference[bv1]"]
    welch = stats.ttest_ind(y[codes == 1], y[codes == 0], equal_var=False)
    assert difference / np.sqrt(variance) == pytest.approx(welch.statistic)
    line = stats.linregress(x[~np.isnan(x)], y[~np.isnan(x)])
    assert found["slope[bv2]"] == pytest.approx((line.slope, line.stderr**2))


def test_an_ability_is_needed(sample):
    with pytest.raises(InputError, match="plausible values"):
        subgroups(sample[0], Model())
