"""Known items beside a user's file: which columns they are, their scales, and their gaps."""

from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.items import ItemParameters
from itemgaps.errors import InputError
from itemgaps.files.answering import ANSWERING
from itemgaps.files.guess.items import Expected
from itemgaps.files.item_file import ItemFile
from itemgaps.files.item_record import Treatment
from itemgaps.files.scales import scale_factor
from itemgaps.wording import option, some

_IN_WORDS = {
    Treatment(): "Gaps in the scores are skipped",
    Treatment("omitted"): "Omitted responses are scored wrong; not-reached ones are skipped",
    Treatment("all"): "Omitted and not-reached responses are scored wrong",
    Treatment(propensity=True): (
        f"Omitted responses are modelled by the scale {ANSWERING}, and not-reached ones by their "
        "number"
    ),
}


def treatment_note(treatment: Treatment, given: ItemFile | None, instead: str = "") -> str:
    """How gaps are treated, and how that compares with the calibration of the given items.

    `instead` is the sentence for a treatment that no option of a calibration states.
    """
    words = _IN_WORDS[treatment]
    recorded = given.record.treatment if given and given.record else None
    if recorded is None or recorded == treatment == Treatment():
        return instead or f"{words}."
    if recorded == treatment and not instead:
        return f"{words}, as they were when the given items were calibrated."
    return (
        f"{instead or f'{words}, as you asked.'} The given items were calibrated otherwise "
        f"({_IN_WORDS[recorded].lower()}), so abilities do not compare with that calibration's."
    )


def expected_items(given: ItemFile | None, partial_credit: bool, anchored: bool) -> Expected:
    """What the given items tell of a file's columns."""
    names = set(given.parameters.names.tolist()) if given else set()
    listed = () if anchored else names
    return Expected(names, partial_credit, listed, _ranges(given) if given else {})


def _ranges(given: ItemFile) -> dict[str, range]:
    """The values that the items were calibrated on, which a few persons need not all use."""
    items, lowest = given.parameters, given.record.lowest if given.record else {}
    tops = dict(zip(items.names.tolist(), items.top_scores.tolist(), strict=True))
    return {name: range(low, low + tops[name] + 1) for name, low in lowest.items() if tops[name]}


def check_coding(data: Dataset, given: ItemFile) -> None:
    """Refuse ratings that may have been counted from another value than for the given items."""
    if data.lowest is None:
        return
    names, steps = data.item_names, given.parameters.for_names(data.item_names).top_scores
    recorded = given.record.lowest if given.record else {}
    if recorded:
        doubtful = data.lowest != [recorded.get(name, 0) for name in names.tolist()]
    else:
        could_be_scores = (data.lowest >= 0) & (data.lowest + data.top_scores <= steps)
        doubtful = (data.lowest > 0) & could_be_scores[steps > 0].all()
    if (doubtful := doubtful & (steps > 0)).any():
        raise InputError(
            f"The values of {some(names[doubtful].tolist())} seem to start at "
            f"{data.lowest[doubtful][0]}, and those of the given items may not. List the whole "
            f"scale, unused values included: {option('scores', 'LOWEST,...,HIGHEST')}."
        )


def _scale_of(given: ItemFile | None) -> dict[str, str]:
    """The scale of each given item, in the order of the scales, if there are several."""
    if given is None:
        return {}
    items = given.parameters
    scales = [name for name in items.scales if name != ANSWERING]
    pairs = [(item, name) for name in scales for item in items.names[items.scale == name].tolist()]
    return dict(pairs) if len(scales) > 1 else {}


def with_given_scales(data: Dataset, given: ItemFile | None, anchored: bool) -> Dataset:
    """The data on the scales of the given items, with which any that the user names must agree."""
    scale_of, names = _scale_of(given), data.item_names.tolist()
    known = [name for name in names if name in scale_of]
    if not known:
        return data
    if data.scale is not None:
        named = dict(zip(names, np.take(data.scale.levels, data.scale.codes).tolist(), strict=True))
        _check_not_merged({name: (named[name], scale_of[name]) for name in known})
        return data
    if len(known) == len(names):
        return replace(data, scale=scale_factor(scale_of, names))
    if anchored and len({scale_of[name] for name in known}) > 1:
        raise InputError(
            f"The anchors are on several scales. Name each item's with {option('scales')}."
        )
    return data


def _check_not_merged(scales: dict[str, tuple[str, str]]) -> None:
    """Scales may be renamed or split, but those that were calibrated apart have no common unit."""
    first: dict[str, str] = {}
    for item, (named, given) in scales.items():
        if first.setdefault(named, given) != given:
            raise InputError(
                f"{item} is put on the scale {named}, whose given items are of both {first[named]} "
                f"and {given}. Name the scales as they were calibrated."
            )


def given_for(given: ItemFile, data: Dataset) -> ItemParameters:
    """The given items in the order of the data and on its scales. Others have no estimate."""
    items = given.parameters.for_names(data.item_names)
    scale = data.item_scales
    known = np.isin(items.names, given.parameters.names)
    firsts = [np.argmax(known & (scale.codes == k)) for k in range(len(scale.levels))]
    own = items.scale_codes[firsts]
    covariance = items.covariance[np.ix_(own, own)]
    # The parts of a scale that is split would correlate at 1, which is no place to start from.
    split = np.equal.outer(own, own) & ~np.eye(len(own), dtype=bool)
    return items.with_scales(scale, items.means[own], np.where(split, 0.8, 1) * covariance)


def freed_among(given: ItemFile | None, data: Dataset) -> list[tuple[str, str]]:
    """The data's items that have given parameters of their own in a group, each with that group."""
    names, used = given.parameters.names.tolist() if given else [], set(data.item_names.tolist())
    parts = (name[:-1].partition("[") for name in names if name[-1:] == "]" and name not in used)
    return [(item, group) for item, _, group in parts if item in used and item in names]


def check_not_freed(given: ItemFile | None, data: Dataset) -> None:
    """Refuse an anchor that was freed in a group: its common parameters would be taken for all."""
    for item, group in freed_among(given, data):
        raise InputError(
            f"The given items have {item}[{group}], as {item} was freed in that group, but anchors "
            f"are the same for all persons. Leave {item} out with {option('items')}, or remove all "
            "its rows from the anchors, so that it is estimated again."
        )


def check_all_given(given: ItemFile, data: Dataset) -> None:
    """Refuse data with items that have no row among the given ones."""
    names = data.item_names
    absent = ~np.isin(names, given.parameters.names)
    if not absent.any():
        return
    scale = data.scale
    if scale and scale.levels[-1] == ANSWERING and ANSWERING not in given.parameters.scales:
        raise InputError(
            f"The given items were calibrated without {option('propensity', True)}. Calibrate "
            f"them with it, or leave out {option('parameters')}."
        )
    raise InputError(
        f"The item parameters have no row for {some(names[absent].tolist())}. Add them, or name "
        f"the item columns to use with {option('items')}."
    )
