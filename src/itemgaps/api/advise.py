"""Advice on the gaps of a user's file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.options import Names

if TYPE_CHECKING:
    from itemgaps.advice.background import BackgroundAdvice
    from itemgaps.advice.scores import ScoreAdvice

BACKGROUND_PAGE = "background_advice.html"
_OF_SCORES = {"methods", "cores"}
_OF_BACKGROUND = {"background", "categorical", "parameters", "model", "priors", "weights", "wrong"}


def advise(
    data: Data,
    formula: str | None = None,
    *,
    by: Names = None,
    out: str | Path | None = None,
    **options: Any,
) -> ScoreAdvice | BackgroundAdvice:
    """Find out which way of handling the gaps is safe for these data.

    With a `formula`, methods for item scores are judged by simulation, and the folder `out` gets
    a page and the study; the options are `methods` and `cores`. With `by`, subgroup means under
    dummy coding are compared with joint conditioning; the options are those of `pv`, and `out`
    is optional. Both take `replications`, `seed` and the fields of `itemgaps.data.layout.Layout`.

    >>> formula = "score ~ female + (1|student) + (1|item)"
    >>> itemgaps.advise(itemgaps.example(), formula, out="advice", omitted=9, not_reached=6)
    """
    if bool(formula) == bool(by):
        raise InputError(
            "Give either --formula, for gaps in item scores, or --by, for gaps in a background "
            "variable."
        )
    for name in sorted(options.keys() & (_OF_SCORES if by else _OF_BACKGROUND)):
        raise InputError(f"--{name} goes with {'--formula' if by else '--by'} only.")
    folder = None if out is None else Path(out).expanduser()
    if folder and folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if formula is None:
        return _background(data, by, folder, options)
    if folder is None:
        raise InputError("Give --out a folder for the page and the study file.")
    from itemgaps.advice.scores import advise_scores

    return advise_scores(data, formula, folder, **options)


def _background(
    data: Data, by: Names, folder: Path | None, options: dict[str, Any]
) -> BackgroundAdvice:
    from itemgaps.advice.background import advise_background
    from itemgaps.advice.background_page import background_page
    from itemgaps.report.files import write_file
    from itemgaps.report.page import to_html

    advice = advise_background(data, by, **options)
    if folder:
        note = (
            f"Shift is dummy coding less joint conditioning, on a scale whose SD is "
            f"{advice.ability_sd:.2f}. Its SE is from {advice.replications} bootstrap samples."
        )
        page = background_page(advice.tidy(), advice.verdict, note)
        write_file(folder / BACKGROUND_PAGE, to_html(page))
    return advice
