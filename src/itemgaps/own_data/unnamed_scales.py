"""Ratings that were taken as one scale, although they form several."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.wording import option, some

_MOST_NAMED = 10


def unnamed_scale_notes(data: Dataset) -> Iterator[str]:
    """The scales that the correlations suggest, if there are several and none is named."""
    from itemgaps.data.structure import MOST_ITEMS, find_scales  # brings scipy

    if data.scale or data.n_items > MOST_ITEMS or len((found := find_scales(data)).levels) < 2:
        return
    members = [data.item_names[found.codes == code].tolist() for code in np.unique(found.codes)]
    listed = "; ".join(some(own, _MOST_NAMED) for own in members)
    yield (
        f"All items were taken as one scale, but they seem to form {len(members)}: {listed}. "
        f"Name the scales with {option('scales')}."
    )
