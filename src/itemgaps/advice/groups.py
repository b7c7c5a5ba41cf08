"""How the means of a user's groups depend on omissions, and on missing background values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from itemgaps.advice.background import Shift, background_shift, missing_values
from itemgaps.advice.groups_recommendation import recommended, summarising
from itemgaps.advice.groups_result import GroupAdvice
from itemgaps.advice.options import Request, given
from itemgaps.advice.recommendation import Recommendation
from itemgaps.advice.treatments import (
    MODELLED,
    Comparison,
    can_be_ranked,
    treatments,
    usual_draws,
)
from itemgaps.data.dataset import incomplete
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.formats.read import read_table
from itemgaps.files.outputs import Outputs
from itemgaps.files.sampling import Design, read_designs
from itemgaps.formula.coding import as_factor
from itemgaps.limits import SMALLEST_SHOWN
from itemgaps.options import (
    MOST_DRAWS,
    Calibrating,
    Conditioning,
    Names,
    Sampling,
    Shifting,
    entries,
)
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.linking import linking
from itemgaps.report.files import write_file
from itemgaps.wording import command, option, some

PAGE = "background_advice.html"
MOST_SUBGROUPS = 50


def advise_groups(
    request: Request,
    by: Names,
    out: Path | None,
    layout: Layout,
    calibrating: Calibrating,
    conditioning: Conditioning,
    shifting: Shifting,
    sampling: Sampling,
) -> GroupAdvice:
    """Compare the groups' means across treatments of omissions and of missing background values."""
    asked, page = treatments(shifting, conditioning.wrong), out and out / PAGE
    conditioning = replace(conditioning, categorical=entries(by, conditioning.categorical))
    source = read_table(request.data, layout)
    measurement = Measurement.read(source, layout, calibrating, conditioning)
    Outputs([], [*measurement.sample.loaded.inputs, conditioning.parameters], others=[page])
    names = _checked(by, measurement)
    ranked = _rankable(measurement, names, shifting)
    if not (ranked or incomplete(measurement.sample.background)):
        raise InputError(_nothing_to_compare(measurement, names, shifting))
    designs = _designs(measurement, sampling, names)
    if (weights := designs[0].sampling.weights) != conditioning.weights:
        conditioning = replace(conditioning, weights=weights)
        measurement = Measurement.read(source, layout, calibrating, conditioning)
    draws = min(request.replicating.replications or usual_draws(measurement), MOST_DRAWS)
    comparison = Comparison(measurement, ranked, designs, draws)
    if ranked:
        comparison.run(asked, request.replicating.seed, request.progress)
    shift = background_shift(measurement, names, request)
    conditioning = _advised(conditioning, comparison)
    advised, file = replace(measurement.sample, measuring=conditioning), (out or Path()) / "pv.csv"
    run = command("pv", request.data, given(layout, calibrating, conditioning) | {"out": file})
    use = recommended(advised, shift is not None, run, summarising(advised, file, names, sampling))
    advice = _result(use, comparison, shift, request, page)
    if page:
        from itemgaps.advice.groups_page import groups_page  # brings matplotlib

        write_file(page, groups_page(advice))
    return advice


def _advised(conditioning: Conditioning, comparison: Comparison) -> Conditioning:
    """Where treatments were compared, omissions are to be modelled if that gave a result."""
    if not comparison.done:
        return conditioning
    modelled = any(treatment.name == MODELLED for treatment in comparison.done)
    return replace(conditioning, wrong=None, propensity=modelled or None)


def _result(
    recommendation: Recommendation,
    comparison: Comparison,
    shift: Shift | None,
    request: Request,
    page: Path | None,
) -> GroupAdvice:
    rankings, more = list(comparison.rankings()), min(4 * comparison.draws, MOST_DRAWS)
    in_doubt = more > comparison.draws and any(ranking.too_close for ranking in rankings)
    return GroupAdvice(
        recommendation=recommendation,
        rankings=rankings,
        terms=comparison.terms() if rankings else {},
        design=tuple(_design_notes(comparison.designs)) if rankings else (),
        draws=comparison.draws,
        follow_up=request.again(replications=more) if in_doubt else None,
        shift=shift,
        notes=tuple(_notes(comparison, shift)),
        reading=comparison.measurement.sample.loaded.reading,
        page=page,
    )


def _checked(by: Names, measurement: Measurement) -> list[str]:
    """The names of the variables `by`, if their groups can be compared."""
    background = measurement.sample.background
    if not (names := select_columns(by, background)):
        raise InputError(f"Name the variable that forms the subgroups with {option('by')}.")
    for name in names:
        if (count := len(as_factor(background[name]).levels)) > MOST_SUBGROUPS:
            raise InputError(
                f"{name!r} has {count:,} values, and {option('by')} takes up to {MOST_SUBGROUPS}. "
                f"Group them, or name it in {option('background')}."
            )
        if name not in measurement.regressors:
            why = " ".join(linking(measurement.sample).notes({name: background[name]}))
            raise InputError(f"The groups of {name!r} cannot be compared. {why}")
    return names


def _has_omissions(measurement: Measurement, shifting: Shifting) -> bool:
    counts = measurement.sample.gap_counts
    return bool(counts.omitted.any() or (shifting.shift_not_reached and counts.not_reached.any()))


def _rankable(measurement: Measurement, names: list[str], shifting: Shifting) -> list[str]:
    """The variables whose ranking the treatment of omissions could change."""
    if not _has_omissions(measurement, shifting):
        return []
    return [name for name in names if can_be_ranked(as_factor(measurement.data.persons[name]))]


def _nothing_to_compare(measurement: Measurement, names: list[str], shifting: Shifting) -> str:
    if _has_omissions(measurement, shifting):
        return f"A ranking takes two groups of {SMALLEST_SHOWN} persons or more."
    sample = measurement.sample
    said = (
        f"No answer was omitted and no value of {some(list(sample.background))} is missing, so "
        "`itemgaps pv` will do. If a code such as 9 marks a gap, declare it with "
        f"{option('omitted', 9)} for the items, or with {option('omitted', f'{names[0]}=9')}."
    )
    if sample.gap_counts.not_reached.any():
        shift = f"{option('odds_ratio', 10)} and {option('shift_not_reached', True)}"
        return f"{said} To see what depends on the responses that were not reached, give {shift}."
    if sample.loaded.reading.responses["omitted"]:
        empty = option("empty", "omitted")
        return f"{said} If the pairs of person and item that it lacks were omitted, give {empty}."
    return said


def _designs(measurement: Measurement, sampling: Sampling, names: list[str]) -> list[Design]:
    """The file's sampling design as `summarise` takes it; two where it is in doubt."""
    loaded = measurement.sample.loaded
    return read_designs(loaded.roles.source.with_columns(loaded.person_columns()), sampling, names)


def _design_notes(designs: Sequence[Design]) -> Iterator[str]:
    yield " ".join(designs[0].notes)
    for design in designs[1:]:
        yield f"In the second result: {' '.join(design.notes)}"


def _notes(comparison: Comparison, shift: Shift | None) -> Iterator[str]:
    measurement, treatment = comparison.measurement, ""
    if comparison.done:
        counts = measurement.sample.gap_counts
        treatment = f"{counts.omitted.sum():,} of {np.sum(counts):,} responses were omitted."
        yield (
            "Under each treatment of omissions, ability was conditioned on (predicted from) "
            f"{some(list(measurement.background), 15)}, and never on the rate of omitting."
        )
        said = shift.missing if shift else []
        yield from (text for text in missing_values(measurement.background) if text not in said)
        yield from comparison.failures
    yield from measurement.notes(treatment)
