"""Ratings that were taken as one scale with one direction, although they have several."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.wording import option, some

_MOST_NAMED = 10


def reversed_shift_notes(data: Dataset) -> Iterator[str]:
    """An odds ratio lowers every score as it is coded, and so raises a reversed item's trait."""
    from itemgaps.data.structure import MOST_ITEMS, reversed_items  # brings scipy

    if data.n_items <= MOST_ITEMS and (against := data.item_names[reversed_items(data)].tolist()):
        yield (
            f"Reversed, it seems: {some(against, _MOST_NAMED)}. Their scores were lowered as they "
            "are coded, which offsets the others' shift in a total. To lower the trait, recode "
            "them first."
        )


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
