"""Advice on the gaps of a user's file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from itemgaps.advice.groups import advise_groups
from itemgaps.advice.groups_result import GroupAdvice
from itemgaps.advice.options import Replicating, Request, given
from itemgaps.cores import Progress
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.formats.read import Data
from itemgaps.files.load import load
from itemgaps.files.loaded import Loaded
from itemgaps.options import Calibrating, Conditioning, Names, Sampling, Shifting, takes
from itemgaps.wording import option

if TYPE_CHECKING:
    from itemgaps.advice.judging import ScoreAdvice


@taking_datasets
@takes(
    replicating=Replicating,
    shifting=Shifting,
    conditioning=Conditioning,
    calibrating=Calibrating,
    sampling=Sampling,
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
    sampling: Sampling,
    layout: Layout,
) -> ScoreAdvice | GroupAdvice:
    """Find out which way of handling the gaps to use for these data, and what depends on it.

    With a `formula`, the `methods` for item scores are judged by simulation on `cores`, and the
    folder `out` gets a page and the study. For ratings or `scales`, the same is done without a
    formula for the scales' totals, alphas and correlations. With `by`, the groups' means and ranks
    are compared across treatments of omissions and of missing background values; the options are
    those of `pv` and `summarise`, and `out` is optional. An `odds_ratio` joins those always tried.

    >>> formula = "score ~ female + (1|student) + (1|item)"
    >>> itemgaps.advise(itemgaps.example(), formula, out="advice", omitted=9, not_reached=6)
    """
    if formula and by:
        raise InputError(_what_to_give())
    folder = None if out is None else Path(out).expanduser()
    own = {"formula": formula, "by": by, "out": folder, "methods": methods, "cores": cores}
    options = {name: value for name, value in own.items() if value is not None}
    options |= given(layout, calibrating, conditioning, sampling, shifting, replicating)
    request = Request(data, options, replicating, cores, progress)
    if by:
        _only_with(option("formula"), options.keys() & {"methods", "cores"})
        groups = layout, calibrating, conditioning, shifting, sampling
        return advise_groups(request, by, folder, *groups)
    _only_with(option("by"), given(conditioning, calibrating, sampling))
    # The two imports below bring the studies and matplotlib.
    if formula:
        from itemgaps.advice.scores import advise_scores

        return advise_scores(request, formula, _required(folder), methods, shifting, layout)
    _only_with(f"{option('formula')} or {option('by')}", given(shifting))
    from itemgaps.advice.ratings import advise_ratings

    return advise_ratings(request, _ratings(data, layout), _required(folder), methods, layout)


def _what_to_give() -> str:
    return (
        f"Give either {option('formula')}, to judge the methods for a mixed model, or "
        f"{option('by')}, to compare groups. Give neither for ratings, or with {option('scales')}, "
        "to judge the methods for the scales' totals."
    )


def _ratings(data: Data, layout: Layout) -> Loaded:
    """A file that has ordered scores or scales."""
    try:
        loaded = load(data, layout, partial_credit=True)
    except InputError as error:
        raise InputError(str(error) if given(layout) else f"{error}\n{_what_to_give()}") from None
    if loaded.data.scale is None and loaded.data.score.max() <= 1:
        raise InputError(_what_to_give())
    return loaded


def _required(folder: Path | None) -> Path:
    if folder is None:
        raise InputError(f"Give {option('out')} a folder for the page and the study file.")
    return folder


def _only_with(other: str, misplaced: Iterable[str]) -> None:
    for name in sorted(misplaced):
        raise InputError(f"{option(name)} goes with {other} only.")
