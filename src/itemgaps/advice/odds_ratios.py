"""The odds ratios that advice tries, and what they mean."""

from collections.abc import Mapping

from itemgaps.errors import InputError
from itemgaps.options import Shifting
from itemgaps.report.text import listed, percent
from itemgaps.wording import option

_ODDS_RATIOS = (1.5, 3.0, 10.0)


def shifts_to_try(asked: Shifting) -> list[Shifting]:
    """The usual ratios and the one `asked` for, in rising order."""
    if (asked.odds_ratio or 1) < 1:
        raise InputError(f"Advice tries odds ratios from 1 up. Raise {option('odds_ratio')}.")
    ratios = sorted({*_ODDS_RATIOS, asked.odds_ratio or 1} - {1})
    return [Shifting(odds_ratio=r, shift_not_reached=asked.shift_not_reached) for r in ratios]


def meaning(wrong: Mapping[float, float], not_reached: bool) -> str:
    """`wrong` is the share of the omitted answers that would be wrong at each ratio."""
    first, *others = wrong
    shares = listed(f"{percent(wrong[ratio])} at {ratio:g}" for ratio in others)
    return (
        "An odds ratio divides the odds that an omitted answer would have been right; at 1, "
        f"omitting says nothing. At an odds ratio of {first:g}, {percent(wrong[first])} of the "
        f"omitted answers would be wrong; {shares}. Responses that were not reached are "
        f"{'shifted too' if not_reached else 'not shifted'}."
    )
