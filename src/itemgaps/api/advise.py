"""Advice on the gaps of a user's file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from itemgaps.advice.background import BackgroundAdvice, advise_background
from itemgaps.advice.options import Replicating, Request, given
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.options import Calibrating, Conditioning, Names, Shifting, takes
from itemgaps.result import Progress
from itemgaps.wording import option

if TYPE_CHECKING:
    from itemgaps.advice.judging import ScoreAdvice


@takes(
    replicating=Replicating,
    shifting=Shifting,
    conditioning=Conditioning,
    calibrating=Calibrating,
    layout=Layout,
)
def advise(
    data: Data,
    formula: str | None = None,
    *,
    by: Names = None,
    out: str | Path | None = None,
    methods: Names = None,
    cores: int | None = None,
    progress: Progress | None = None,
    replicating: Replicating,
    shifting: Shifting,
    conditioning: Conditioning,
    calibrating: Calibrating,
    layout: Layout,
) -> ScoreAdvice | BackgroundAdvice:
    """Find out which way of handling the gaps is safe for these data.

    With a `formula`, the `methods` for item scores are judged by simulation on `cores`, and the
    folder `out` gets a page and the study. With `by`, subgroup means under dummy coding are
    compared with joint conditioning; the options are those of `pv`, and `out` is optional.

    >>> formula = "score ~ female + (1|student) + (1|item)"
    >>> itemgaps.advise(itemgaps.example(), formula, out="advice", omitted=9, not_reached=6)
    """
    if bool(formula) == bool(by):
        raise InputError(
            f"Give either {option('formula')}, for gaps in item scores, or {option('by')}, for "
            "gaps in a background variable."
        )
    folder = None if out is None else Path(out).expanduser()
    own = {"formula": formula, "by": by, "out": folder, "methods": methods, "cores": cores}
    options = {name: value for name, value in own.items() if value is not None}
    options |= given(layout, calibrating, conditioning, shifting, replicating)
    request = Request(data, options, replicating, cores, progress)
    if by:
        _only_with("formula", options.keys() & {"methods", "cores"})
        groups = layout, calibrating, conditioning, replicating
        return advise_background(data, by, folder, *groups, progress)
    _only_with("by", given(conditioning, calibrating))
    if folder is None:
        raise InputError(f"Give {option('out')} a folder for the page and the study file.")
    from itemgaps.advice.scores import advise_scores  # brings the studies and matplotlib

    return advise_scores(request, formula, folder, methods, shifting, layout)


def _only_with(other: str, misplaced: Iterable[str]) -> None:
    for name in sorted(misplaced):
        raise InputError(f"{option(name)} goes with {option(other)} only.")
