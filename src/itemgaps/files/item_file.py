"""Item parameters as a table: what `calibrate` writes, and what others publish."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.errors import InputError
from itemgaps.files.formats.read import read_cells
from itemgaps.files.guess.item_headings import ItemTable, item_table
from itemgaps.files.item_record import Record, with_recorded_scales
from itemgaps.wording import counted, option, some

# Of an item, per SD of ability. It gives a starting variance where the table has none.
_USUAL_SLOPE = 1.5
_ROUNDING = 0.02  # of a mean of printed numbers
_FEWEST_TO_TELL = 5  # items, from whose values a classical statistic is told from a parameter
_BLOCKS = ("block", "blocks", "cluster")
_MODEL_COLUMNS = ("model", "type", "itemtype", "item type")
_OTHER_MODELS = re.compile(r"nominal|nrm|probit|ogive|sequential|grsm", re.IGNORECASE)
_GRADED = re.compile(r"graded|grm", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ItemFile:
    """Given items. `note` tells the user which model was read, and `blocks` has each item's.

    `is_published` says that the headings are those of a report, which may leave out a constant.
    `record` is there for items that itemgaps calibrated. Without `has_population`, the mean and
    variance of `parameters` are only values that suit the items. A table without a record may have
    `unread_scales`, as its column `scale` could mean anything.
    """

    parameters: ItemParameters
    note: str
    blocks: list[str] | None = None
    is_published: bool = False
    record: Record | None = None
    has_population: bool = True
    unread_scales: bool = False


def parameter_columns(
    models: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray
) -> dict[str, np.ndarray]:
    """Parameters, or their standard errors, under the names of their columns."""
    steps = {f"b{step}": values for step, values in enumerate(b.T, 1)}
    difficulties = steps if np.isin(models, PARTIAL_CREDIT).any() else {"b": b[:, 0]}
    return {"a": a} | difficulties | ({"c": c} if "3pl" in models else {})


def given_items(given: Any, scaling: float | None) -> ItemFile | None:
    """The items that a command was given, if any."""
    if given is None and scaling not in (None, 1):
        raise InputError(
            f"{option('scaling')} describes given item parameters, and there are none. The items "
            "that itemgaps estimates have the logit a (theta - b)."
        )
    return None if given is None else read_items(given, scaling)


def read_items(given: Any, scaling: float | None = None) -> ItemFile:
    """Items from a file, a frame or the result of `calibrate`, whose logit is D a (theta - b).

    `scaling` is D, if the user gave it. An item with no difficulty has no estimate.
    """
    if isinstance(calibrated := getattr(given, "parameters", None), ItemParameters):
        if scaling not in (None, 1):
            raise InputError(f"Calibrated items have no constant. Leave out {option('scaling')}.")
        note = f"The given items are {calibrated.model_name}."
        return ItemFile(calibrated, note, record=given.record)
    table = item_table(read_cells(given))
    _check_scaling(table, scaling)
    record = Record.of(table)
    _check_model(table)
    slopes = table.numbers("a") if _has_slopes(table) else np.ones(len(table.names))
    b = _from_intercepts(table, slopes) if _has_intercepts(table) else _thresholds(table)
    a, c = (scaling or 1.0) * slopes, table.numbers("c", 0.0)
    _check(table, a, b, c)
    graded = _graded(table, a, b, c)
    models = _models(table, b, c, graded)
    a = np.where(np.isnan(a), 1.0, a)  # of the items without an estimate
    model = _fitting_model(b, c, graded)
    items = ItemParameters(model, table.names, a, b, c, *_population(table, a, b))
    if record:
        items = with_recorded_scales(items, table)
    blocks = next((table.others[name].cells for name in _BLOCKS if name in table.others), None)
    has_population = not any(np.isnan(table.numbers(name)[0]) for name in ("mean", "variance"))
    note = _note(table, models, scaling)
    unread = not record and len({*filter(None, table.texts("scale"))}) > 1
    return ItemFile(items, note, blocks, _is_published(table), record, has_population, unread)


def _check_scaling(table: ItemTable, scaling: float | None) -> None:
    if scaling is None and table.has_timss_headings:
        raise InputError(
            f"{table.title} has the headings of TIMSS's and NAEP's reports, whose logit is "
            f"1.7 a (theta - b). Give {option('scaling', 1.7)} for that, or {option('scaling', 1)} "
            "if these slopes include the constant."
        )


def _is_published(table: ItemTable) -> bool:
    slope = table.parameters.get("a")
    spelled_out = slope is not None and len(slope.words) > 1
    return not _has_intercepts(table) and (spelled_out or "d1" in table.parameters)


def _has_slopes(table: ItemTable) -> bool:
    return not np.isnan(table.numbers("a")).all()


def _has_intercepts(table: ItemTable) -> bool:
    return not any(symbol.startswith("b") for symbol in table.parameters)


def _check_model(table: ItemTable) -> None:
    """Refuse the tables of models that itemgaps does not have, and of classical statistics."""
    named = [cell for words in _MODEL_COLUMNS for cell in table.texts(words)]
    if other := next(filter(_OTHER_MODELS.search, named), None):
        raise InputError(
            f"{table.title} has {other!r} items. Only 1PL to 3PL, GPCM and graded items are read."
        )
    _refuse(table, table.numbers("u", 1.0) != 1, "have an upper asymptote below 1")
    further_slopes = np.nan_to_num(table.series("a", start=2))
    _refuse(table, further_slopes.any(axis=1), "have slopes on several dimensions")
    for symbol, word in (("b", "difficulty"), ("a", "discrimination")):
        column, values = table.parameters.get(symbol), table.numbers(symbol)
        values = values[~np.isnan(values)]
        bare = column and column.words.removeprefix("item ") == word
        if bare and len(values) >= _FEWEST_TO_TELL and ((values >= 0) & (values < 1)).all():
            raise InputError(
                f"The column {word!r} of {table.title} lies between 0 and 1, as a classical "
                f"statistic does. Name it {symbol} if it is the IRT parameter, and else remove it."
            )


def _thresholds(table: ItemTable) -> np.ndarray:
    """Items by steps: from b1, b2, ..., from b - d_k as in TIMSS (Muraki 1992), or from b alone."""
    extra = [table.parameters[s].heading for s in ("d", "d0") if s in table.parameters]
    if extra and not _repeats_b(table):
        raise InputError(
            f"{table.title} has {extra[0]!r} beside b. Remove it if it is the intercept. If it is "
            f"the logit's constant, remove it and give it as {option('scaling')}."
        )
    location, own, steps = table.numbers("b"), table.series("b"), table.series("d")
    has_own = ~np.isnan(own[:, 0])
    has_steps = np.nan_to_num(steps).any(axis=1)  # some tables fill the unused steps with 0
    _refuse(table, has_steps & (has_own | np.isnan(location)), "have steps d, which need one b")
    _refuse(table, has_steps & np.isnan(steps[:, 1:]).all(axis=1), "have d1 but no d2")
    unclear = "have both b and thresholds, and b is not their mean: keep only the thresholds"
    agrees = _near(location, _mean(own)) | _near(location, own[:, 0]) | np.isnan(location)
    _refuse(table, has_own & ~agrees, f"{unclear} on the scale of ability")
    absolute = _near(location, _mean(steps)) & ~_near(0, _mean(steps))
    if has_steps.any() and absolute[has_steps].all():
        _refuse(table, has_steps, "have steps d whose mean is b: name thresholds b1, b2, ...")

    b = np.full((len(location), max(own.shape[1], steps.shape[1])), np.nan)
    b[:, : own.shape[1]] = own
    b[~has_own, 0] = location[~has_own]
    b[has_steps, : steps.shape[1]] = (location[:, None] - steps)[has_steps]
    return b


def _repeats_b(table: ItemTable) -> bool:
    """Whether the intercept d = -a b is all that stands beside b, and so adds nothing."""
    product, intercept = table.numbers("a", 1.0) * table.numbers("b"), table.numbers("d")
    return "d0" not in table.parameters and bool(_near(-product, intercept).all())


def _from_intercepts(table: ItemTable, slopes: np.ndarray) -> np.ndarray:
    """mirt's form: the logit a1 theta + d, or k a1 theta + d_k for the score k of the GPCM.

    Without d0 the intercepts are the graded model's, and other programs subtract theirs.
    """
    by_score = table.series("d", start=0)
    slope = table.parameters.get("a")
    has_steps = ~np.isnan(by_score).all(axis=1)
    if not slope or slope.symbol != "a1" or np.isnan(by_score[has_steps, 0]).any():
        raise InputError(
            f"{table.title} has d but no b. Intercepts are read only as R's mirt prints them for "
            "1PL to 3PL and GPCM items. Give the difficulty b of the logit a (theta - b)."
        )
    scoring = table.series("ak", start=0)
    unusual = np.nan_to_num(scoring - np.arange(scoring.shape[1])).any(axis=1)
    _refuse(table, unusual, "are of the nominal model")
    _refuse(table, slopes == 0, "have a slope of 0")
    steps = np.diff(by_score, axis=1) if by_score.shape[1] > 1 else by_score
    steps[~has_steps, 0] = table.numbers("d")[~has_steps]
    _refuse(table, np.isnan(slopes) & ~np.isnan(steps[:, 0]), "have no slope")
    return -steps / slopes[:, None]


def _mean(rows: np.ndarray) -> np.ndarray:
    """Of each row's numbers; NaN for a row without any."""
    counts = np.sum(~np.isnan(rows), axis=1)
    return np.nansum(rows, axis=1) / np.where(counts > 0, counts, np.nan)


def _near(first: np.ndarray | float, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=0, atol=_ROUNDING)


def _refuse(table: ItemTable, found: np.ndarray, fault: str) -> None:
    if found.any():
        names = some(table.names[found].tolist())
        raise InputError(f"In {table.title}, the parameters of {names} {fault}.")


def _check(table: ItemTable, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    absent = np.isnan(b)
    if absent.all():
        raise InputError(f"No row of {table.title} has a difficulty.")
    steps = np.sum(~absent, axis=1)
    hole = np.any(absent[:, :-1] & ~absent[:, 1:], axis=1)
    infinite = np.isinf(b).any(axis=1) | np.isinf(a)
    _refuse(table, pd.Series(table.names).duplicated().to_numpy(), "stand in more than one row")
    _refuse(table, infinite | (a == 0), "have an infinite value, or a slope of 0")
    _refuse(table, np.isnan(a) & (steps > 0), "have no slope, as others do (Rasch items have 1)")
    _refuse(table, hole, "have an empty threshold before a filled one")
    _refuse(table, (c < 0) | (c >= 1), "have a c that is negative, or 1 or more")
    _refuse(table, (c > 0) & (steps > 1), "have both a c and several thresholds")


def _graded(table: ItemTable, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Whether each item is named as graded, which its numbers could not show."""
    rows = zip(*map(table.texts, _MODEL_COLUMNS), strict=True)
    graded = np.array([any(map(_GRADED.search, row)) for row in rows])
    disordered = np.any(a[:, None] * np.diff(b, axis=1) <= 0, axis=1)
    _refuse(table, graded & disordered, "are of the graded model, but their b are out of order")
    _refuse(table, graded & (c > 0), "are of the graded model, but have a c")
    return graded


def _fitting_model(b: np.ndarray, c: np.ndarray, graded: np.ndarray) -> str | np.ndarray:
    """The model that holds all the items, or each item's own where no one model does."""
    has_steps = ~np.isnan(b[:, 1:]).all(axis=1)
    if graded.all():
        return "graded"
    if graded.any() or (c.any() and has_steps.any()):
        return np.select([graded, c > 0, has_steps], ["graded", "3pl", "gpcm"], "2pl")
    return "3pl" if c.any() else "gpcm" if b.shape[1] > 1 else "2pl"


def _population(table: ItemTable, a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The mean and variance of the calibration, or values that suit the items."""
    mean = np.nanmean(b)
    variance = (_USUAL_SLOPE / np.median(np.abs(a[~np.isnan(b[:, 0])]))) ** 2
    mean, variance = table.numbers("mean", mean)[0], table.numbers("variance", variance)[0]
    if not (np.isfinite(mean) and 0 < variance < np.inf):
        raise InputError(f"In {table.title}, `mean` must be finite, and `variance` positive.")
    return float(mean), float(variance)


def _models(table: ItemTable, b: np.ndarray, c: np.ndarray, graded: np.ndarray) -> Counter[str]:
    """How many of the items with an estimate are of each model."""
    steps = np.sum(~np.isnan(b), axis=1)
    unit_slopes = (table.numbers("a", 1.0) == 1).all()
    plain, credit = ("Rasch", "PCM") if unit_slopes else ("2PL", "GPCM")
    models = np.select([graded, c > 0, steps > 1], ["graded", "3PL", credit], plain)
    return Counter(models[steps > 0].tolist())


def _note(table: ItemTable, models: Counter[str], scaling: float | None) -> str:
    items = " and ".join(counted(count, f"{model} item") for model, count in models.items())
    constant = "" if scaling in (None, 1) else f"{scaling:g} "
    note = f"Read {table.title} as {items}, with the logit {constant}a (theta - b)"
    renamed = [f"{s} from {c.heading!r}" for s, c in table.parameters.items() if c.heading != s]
    details = [", ".join(renamed)] if renamed else []
    if not _has_slopes(table):
        details.append("a is 1")
    if _has_intercepts(table):
        details.append("b from the intercepts d")
    elif "d1" in table.parameters:
        details.append("thresholds b - d")
    if table.left_out:
        details.append(f"without the rows {some(table.left_out)}")
    note = "; ".join([note, *details]) + "."
    if scaling is None and _is_published(table):
        note += f" The tables of TIMSS, PIRLS, PISA and NAEP need {option('scaling', 1.7)}."
    return note
