"""The raw answers behind the scores, for the items that a key or a starred label has scored."""

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.files.cells import canonical
from itemgaps.files.guess.labels import options_of_labels
from itemgaps.files.loaded import Loaded


def raw_answers(loaded: Loaded) -> Factor | None:
    """The answer in each of `loaded.gaps.recorded`, missing for an item without a key. Answers that
    were scored as one, such as "b" and "B", share the spelling that comes first."""
    roles, source = loaded.roles, loaded.roles.source
    if not loaded.from_answers:
        return None
    columns = [roles.score_column or name for name in roles.item_names]
    starred = [bool(options_of_labels(source.labels.get(column, {}))) for column in columns]
    keyed = np.isin(roles.item_names, list(loaded.keyed)) | starred
    if not keyed.any():
        return None
    spellings: dict[str, tuple[int, str]] = {}

    def coded(name: str) -> np.ndarray:
        cells = source.quick_cells(name)
        own = [spellings.setdefault(canonical(t), (len(spellings), t))[0] for t in cells.levels]
        return np.array([*own, -1], dtype=np.int32)[cells.codes]

    item = loaded.gaps.recorded.item
    if roles.wide:
        grid = np.stack([coded(columns[k]) for k in np.flatnonzero(keyed)])
        codes = grid[(np.cumsum(keyed) - 1)[item], loaded.rows]
    else:
        codes = coded(columns[0])[loaded.rows]
    return Factor(np.where(keyed[item], codes, -1), tuple(text for _, text in spellings.values()))
