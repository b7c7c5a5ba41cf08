"""How the means of a user's groups depend on omissions, and on missing background values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.advice.background import Shift, background_shift, missing_values
from itemgaps.advice.options import Request, given
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.recommendation import Recommendation
from itemgaps.advice.treatments import (
    MODELLED,
    SMALLEST_SHOWN,
    Comparison,
    can_be_ranked,
    treatments,
    usual_draws,
)
from itemgaps.advice.wording import wrapped
from itemgaps.data.dataset import incomplete
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.answering import ANSWERING
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.files.sample import Sample
from itemgaps.files.sampling import Design, read_designs
from itemgaps.formula.coding import as_factor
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
from itemgaps.result import Block, Result
from itemgaps.wording import command, option, some

PAGE = "background_advice.html"
MOST_SUBGROUPS = 50
_KEYS = ["variable", "level", "scale"]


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
    measurement = Measurement.read(request.data, layout, calibrating, conditioning)
    Outputs([], [*measurement.sample.loaded.inputs, conditioning.parameters], others=[page])
    names = _checked(by, measurement)
    ranked = _rankable(measurement, names, shifting)
    if not (ranked or incomplete(measurement.sample.background)):
        raise InputError(_nothing_to_compare(measurement, names, shifting))
    designs = _designs(measurement, sampling, names)
    if (weights := designs[0].sampling.weights) != conditioning.weights:
        conditioning = replace(conditioning, weights=weights)
        measurement = Measurement.read(request.data, layout, calibrating, conditioning)
    draws = min(request.replicating.replications or usual_draws(measurement), MOST_DRAWS)
    comparison = Comparison(measurement, ranked, designs, draws)
    if comparison.by:
        comparison.run(asked, request.replicating.seed, request.progress)
    shift = background_shift(measurement, names, request)
    if comparison.done:
        modelled = any(treatment.name == MODELLED for treatment in comparison.done)
        conditioning = replace(conditioning, wrong=None, propensity=modelled or None)
    advised, file = replace(measurement.sample, measuring=conditioning), (out or Path()) / "pv.csv"
    run = command("pv", request.data, given(layout, calibrating, conditioning) | {"out": file})
    summary = _of_summary(advised, names) | given(sampling)
    rankings = list(comparison.rankings())
    more = min(4 * draws, MOST_DRAWS)
    in_doubt = more > draws and any(ranking.too_close for ranking in rankings)
    advice = GroupAdvice(
        recommendation=_recommendation(advised, shift, run, command("summarise", file, summary)),
        rankings=rankings,
        terms=comparison.terms() if rankings else {},
        design=tuple(_design_notes(designs)) if rankings else (),
        draws=draws,
        follow_up=request.again(replications=more) if in_doubt else None,
        shift=shift,
        notes=tuple(_notes(comparison, shift)),
        reading=measurement.sample.loaded.reading,
        page=page,
    )
    if page:
        from itemgaps.advice.groups_page import groups_page  # brings matplotlib

        write_file(page, groups_page(advice))
    return advice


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
    return read_designs(replace(loaded.roles.source, frame=loaded.person_frame()), sampling, names)


def _of_summary(advised: Sample, names: list[str]) -> dict[str, Any]:
    """The options of `summarise` for the groups' abilities, without the propensity to answer."""
    options = {"by": ",".join(names), "pairs": True}
    if not advised.treatment.propensity:
        return options
    scales = advised.data.scale.levels if advised.data.scale else ()
    return {"values": ",".join(f"{name}_PV*" for name in scales if name != ANSWERING), **options}


def _recommendation(advised: Sample, shift: Shift | None, run: str, then: str) -> Recommendation:
    does = "Plausible values are random draws of each person's ability, made to compare groups."
    wrong, propensity = advised.treatment
    method, why = "from the default model", "it allows for how often each person leaves a gap."
    if propensity:
        method = "from the propensity model"
        does += " The model adds each person's tendency to answer, which may go with ability."
        why = (
            "it learns from your data what omitting says about ability. Skipping assumes that it "
            "says nothing, and scoring wrong that no omitted answer was known."
        )
    elif wrong != "none":
        method, why = "with omissions scored wrong", "your items were calibrated in that way."
    if shift:
        why += (
            " Missing background values are drawn together with ability, so that every person "
            "counts in a subgroup."
        )
    return Recommendation(f"plausible values {method}", does, why, run, then)


def _design_notes(designs: list[Design]) -> Iterator[str]:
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


@dataclass(frozen=True, eq=False, repr=False)
class GroupAdvice(Result):
    """The `rankings` where answers were omitted, with the `terms` that name their treatments and
    the notes on their sampling `design`, and the `shift` where background values are missing.

    `follow_up` is a command with more `draws`.
    """

    recommendation: Recommendation
    rankings: list[Ranking]
    terms: dict[str, str]
    design: tuple[str, ...]
    draws: int
    follow_up: str | None
    shift: Shift | None
    notes: tuple[str, ...]
    reading: Reading
    page: Path | None

    def tidy(self) -> pd.DataFrame:
        """A row a subgroup, to which `n` persons are known to belong, with the columns of the
        `shift`, and the mean and rank under each treatment, as in `mean_wrong` and `rank_ratio_3`.
        """
        if not self.rankings:
            return self.shift.table.copy() if self.shift else pd.DataFrame()
        ranked = pd.concat(ranking.tidy() for ranking in self.rankings).drop_duplicates(_KEYS)
        if self.shift:
            return self.shift.table.merge(ranked.drop(columns="n"), "left", _KEYS)
        return ranked.reset_index(drop=True)

    @property
    def verdict(self) -> list[str]:
        """A few sentences for each variable."""
        said = {name: [text] for name, text in (self.shift.verdict if self.shift else {}).items()}
        for ranking in self.rankings:
            said.setdefault(ranking.variable, []).extend([ranking.headline, *ranking.sentences()])
        return [" ".join(sentences) for sentences in said.values()]

    @property
    def scale_note(self) -> str:
        return (
            f"Each mean averages {self.draws} plausible values. Under every treatment all persons "
            "together have a mean of 0 and a standard deviation of 1. Rank 1 is the highest, and "
            "groups that the draws cannot tell apart share a rank. SE is a mean's standard error "
            "when omissions are skipped. A difference is significant where its 95% interval "
            "excludes zero, each pair taken by itself."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "recommendation": vars(self.recommendation),
            "verdict": self.verdict,
            "follow_up": self.follow_up,
            "subgroups": self.tidy(),
            "rankings": [ranking.to_dict() for ranking in self.rankings],
            "treatments": self.terms,
            "draws": self.draws,
            "ability_sd": self.shift.ability_sd if self.shift else 1,
            "replications": self.shift.replications if self.shift else self.draws,
            "notes": [*self.design, *self.notes, *(self.shift.notes if self.shift else ())],
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        yield str(self.recommendation)
        if self.rankings:
            terms = [f"{term}: {text}" for term, text in self.terms.items()]
            yield wrapped(["Each group's mean (and rank), by how omissions are treated.", *terms])
            yield wrapped([self.scale_note, *self.design])
            for ranking in self.rankings:
                yield _means_and_ranks(ranking)
                yield wrapped([ranking.headline, *ranking.sentences()])
        yield f"To decide more, run:\n  {self.follow_up}" if self.follow_up else ""
        if self.shift:
            yield from self.shift.blocks()
        yield str(self.reading)
        yield wrapped(self.notes)
        yield f"Page: {self.page}" if self.page else ""


def _means_and_ranks(ranking: Ranking) -> pd.DataFrame:
    means, ranks = ranking.wide("estimate"), ranking.wide("rank")
    cells = means.map("{:z6.3f}".format) + ranks.map(" ({})".format)
    cells.insert(0, "SE", ranking.wide("se").iloc[:, 0])
    return cells.rename_axis(ranking.title).reset_index(allow_duplicates=True)
