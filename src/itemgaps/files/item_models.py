"""The model of each item, and with it the one rule for where scores above 1 are partial credit.

They are where the user chose a model for them, or the given items have thresholds, or the file
declares them: by its value labels, or in the item table. Anywhere else a 2 may be a slip or a code.
"""

from typing import get_args

import numpy as np

from itemgaps.data.items import PARTIAL_CREDIT
from itemgaps.errors import InputError, unknown
from itemgaps.files.guess.labels import options_of_labels
from itemgaps.files.guess.names import MULTIPLE_CHOICE
from itemgaps.files.item_file import ItemFile
from itemgaps.files.loaded import Loaded
from itemgaps.options import MIXED, Calibrating, ItemModel
from itemgaps.wording import option


def asks_for_partial_credit(calibrating: Calibrating, given: ItemFile | None) -> bool:
    """Whether the model or the given items take scores above 1, whatever the file declares."""
    has_steps = given is not None and given.parameters.b.shape[1] > 1
    return has_steps or calibrating.item_model in PARTIAL_CREDIT


def item_models(loaded: Loaded, calibrating: Calibrating) -> np.ndarray:
    """Each item's model: that of the item table, or else the user's, in its form for partial
    credit where the labels declare that."""
    names, model = loaded.roles.item_names, calibrating.item_model
    if model == MIXED:
        models = np.where(_multiple_choice(loaded), "3pl", "2pl")
    else:
        models = np.full(len(names), model)
    if model not in PARTIAL_CREDIT:
        credit = np.isin(names, loaded.credited) & (loaded.gaps.recorded.top_scores > 1)
        models = np.where(credit, "pcm" if model == "rasch" else "gpcm", models)
    tabled = {name: text.lower() for name, text in loaded.of_items("model").items()}
    for name in filter(tabled.__contains__, names):
        if tabled[name] not in get_args(ItemModel):
            raise unknown(f"model of {name} in the item table:", tabled[name], get_args(ItemModel))
    return np.array([tabled.get(name, own) for name, own in zip(names, models, strict=True)])


def _multiple_choice(loaded: Loaded) -> list[bool]:
    """By the item table's `format`, or else by a key or labels that mark the right option."""
    formats, labels = loaded.of_items("format"), loaded.roles.source.labels
    found = [
        bool(MULTIPLE_CHOICE.fullmatch(formats[name]))
        if name in formats
        else name in loaded.keyed or bool(options_of_labels(labels.get(name, {})))
        for name in loaded.roles.item_names
    ]
    if not any(found):
        raise InputError(
            f"{option('model', MIXED)} gives the 3PL to multiple-choice items, and nothing tells "
            f"which they are. Give an {option('item_table')} with the column format (MC for "
            "those), or with the column model (3pl, 2pl, gpcm, ...)."
        )
    return found
