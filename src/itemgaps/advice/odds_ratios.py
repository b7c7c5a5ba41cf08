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
    """`wrong` is the share of the omitted answers, if any, that would be wrong at each ratio."""
    said = [
        "The odds of a right answer are its chance over that of a wrong one. An odds ratio of 3 "
        "takes them to be a third as high where the item was omitted; at 1, omitting says nothing."
    ]
    if wrong:
        first, *others = wrong
        shares = listed(f"{percent(wrong[ratio])} at {ratio:g}" for ratio in others)
        said.append(
            f"At an odds ratio of {first:g}, {percent(wrong[first])} of the omitted answers would "
            f"be wrong; {shares}."
        )
    treated = "count as omitted here" if not_reached else "are skipped"
    return " ".join([*said, f"Responses that were not reached {treated}."])
