"""Values in numbered groups, against pandas."""

import numpy as np
import pandas as pd
import pytest

from itemgaps.data.grouped import group_means, rows_by_group, shared_values, within_groups


@pytest.mark.parametrize("seed", range(5))
def test_groups_agree_with_pandas(seed):
    rng = np.random.default_rng(seed)
    group, values, weights = rng.choice([0, 1, 3], 30), rng.normal(size=30), rng.integers(1, 4, 30)
    grouped = pd.Series(values).groupby(group)
    repeated = pd.Series(values.repeat(weights)).groupby(group.repeat(weights))

    np.testing.assert_allclose(group_means(group, values, 5), grouped.mean().reindex(range(5)))
    np.testing.assert_allclose(
        group_means(group, values, 5, weights=weights, empty=7),
        repeated.mean().reindex(range(5), fill_value=7),
    )
    np.testing.assert_allclose(within_groups(group, values), values - grouped.transform("mean"))
    rows = [list(grouped.indices.get(k, [])) for k in range(5)]
    assert [own.tolist() for own in rows_by_group(group, 5)] == rows


def test_a_group_has_a_value_only_if_all_groups_do():
    school = np.array([1, 0, 1, 0])
    assert shared_values(school, np.array([5, 8, 5, 8])).tolist() == [8, 5]
    assert shared_values(school, np.array([5, 8, 5, 9])) is None
