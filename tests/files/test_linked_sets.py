import numpy as np
import pytest
from scipy.sparse import coo_array, csgraph

from itemgaps.data.dataset import Dataset, numbered
from itemgaps.files.linked_sets import LinkedSets


@pytest.mark.parametrize("seed", range(20))
def test_the_sets_are_the_components_of_the_graph_of_persons_and_items(seed):
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(150, dtype=np.int32), 2)
    item = rng.integers(200, size=300, dtype=np.int32)
    data = Dataset(person, item, np.ones(300, np.int8), {"p": numbered(150)}, {"i": numbered(200)})
    # As each item is a known one of its own set, all count although no scores differ.
    sets = LinkedSets.of(data, np.arange(1, 201)).items
    graph = coo_array((np.ones(150), (item[::2], item[1::2])), (200, 200))
    expected = csgraph.connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(np.equal.outer(sets, sets), np.equal.outer(expected, expected))
