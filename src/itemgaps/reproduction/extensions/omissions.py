"""Omitted and not-reached items that go with ability."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim, all_of
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, above, below, beyond, harmless, within
from itemgaps.report.outcome import Outcome
from itemgaps.report.text import span
from itemgaps.reproduction.extensions.recovery import excess_rmse, shifts

_B, _DIFFERENCE = "b[all items]", "difference[group=2 - 1]"
_MAIN = ["a[all items]", _B, _DIFFERENCE]
_NONE, _MODERATE, _STRONG = (f"correlation {value}" for value in (0, 0.4, 0.8))
_RELUCTANT, _UNKNOWN = "reluctant group", "unknown answers"
_MODELLED = [_NONE, _MODERATE, _STRONG, _RELUCTANT]
_MODELS, _WRONG = ["Rates", "Propensity"], ["Wrong", "Omitted wrong"]
_GAIN = 0.01


def findings(outcome: Outcome) -> Iterator[Block]:
    claims = (
        skipping_needs_a_weak_link,
        models_repair,
        models_keep_spreads,
        rates_suffice,
        wrong_distorts,
        wrong_and_persons,
        no_remedy,
    )
    yield from (claim(outcome) for claim in claims)
    yield HOW_JUDGED
    rows = shifts(outcome, parameter=_MAIN, method=["Skipped", *_WRONG, *_MODELS])
    title = "What each treatment adds to the items and to the difference between the groups"
    yield dot_chart(outcome, rows, "finding", title, "Paired difference from complete data")


def skipping_needs_a_weak_link(outcome: Outcome) -> Claim:
    unrelated = shifts(outcome, method="Skipped", parameter=_MAIN, gaps=_NONE)
    strong = shifts(outcome, method="Skipped", parameter=_B, gaps=_STRONG)
    return Claim(
        "Skipping is safe where gaps are unrelated to ability, but a strong link makes the items "
        "look easier.",
        "at a correlation of 0, the items and the groups' difference stay inside their margins; at "
        "0.8, the difficulties fall by more than theirs.",
        all_of([harmless(unrelated), below(strong, strong["margin"])]),
        figure="finding",
    )


def models_repair(outcome: Outcome) -> Claim:
    return Claim(
        "Conditioning on the rates and the propensity model both recover the items and the "
        "difference between the groups.",
        "these stay inside their margins, unless omissions depend on the answer itself.",
        harmless(shifts(outcome, method=_MODELS, parameter=_MAIN, gaps=_MODELLED)),
        figure="finding",
    )


def models_keep_spreads(outcome: Outcome) -> Claim:
    spreads = ["sd[group=1]", "sd[group=2]"]
    return Claim(
        "They also recover each group's SD.",
        "in the same conditions, both SDs stay inside their margin.",
        harmless(shifts(outcome, method=_MODELS, parameter=spreads, gaps=_MODELLED)),
    )


def rates_suffice(outcome: Outcome) -> Claim:
    alike = excess_rmse(outcome, "Rates", "Propensity", parameter="ability")
    gains = excess_rmse(outcome, _MODELS, "Skipped", parameter="ability", gaps=[_MODERATE, _STRONG])
    return Claim(
        "The rates measure persons as well as the propensity model does, and both beat skipping "
        "where gaps go with ability.",
        f"their RMSEs differ by less than {_GAIN}, and at correlations of 0.4 and 0.8 each is "
        "further than that below the RMSE of skipping.",
        all_of([within(alike, _GAIN), below(gains, _GAIN)]),
        f"They lower it by {span(-gains['value'], 2)}.",
    )


def wrong_distorts(outcome: Outcome) -> Claim:
    items = shifts(outcome, method=_WRONG, parameter=_B)
    shrunk, widened = (
        shifts(outcome, method=_WRONG, parameter=_DIFFERENCE, gaps=gaps)
        for gaps in (_NONE, _RELUCTANT)
    )
    return Claim(
        "Scoring gaps wrong makes the items look harder, and can distort the groups' difference "
        "either way.",
        "the difficulties always rise by more than their margin; the difference shrinks by more "
        "than its own where gaps are unrelated to ability, and grows where one group is reluctant.",
        all_of(
            [
                above(items, items["margin"]),
                below(shrunk, shrunk["margin"]),
                above(widened, widened["margin"]),
            ]
        ),
        f"The difference moves by {span([*shrunk['value'], *widened['value']], 2, '+')}.",
        "finding",
    )


def wrong_and_persons(outcome: Outcome) -> Claim:
    weak, strong = (
        excess_rmse(outcome, _WRONG, "Skipped", parameter="ability", gaps=gaps)
        for gaps in ([_NONE, _MODERATE], _STRONG)
    )
    return Claim(
        "Scoring wrong measures persons worse than skipping does, unless the link is strong.",
        f"its RMSE is higher by over {_GAIN} at correlations of 0 and 0.4, and lower by as much at "
        "0.8.",
        all_of([above(weak, _GAIN), below(strong, _GAIN)]),
    )


def no_remedy(outcome: Outcome) -> Claim:
    rows = shifts(outcome, method=["Skipped", *_WRONG, *_MODELS], parameter=_B, gaps=_UNKNOWN)
    return Claim(
        "No treatment recovers the items where persons omit what they do not know.",
        "under each, the difficulties move by more than their margin.",
        beyond(rows, rows["margin"]),
        f"They move by {span(rows['value'], 2, '+')}.",
        "finding",
    )
