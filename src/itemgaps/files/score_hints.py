"""What to tell a user whose items hold a value that is neither a score nor a declared gap."""

from __future__ import annotations

from typing import TYPE_CHECKING

from itemgaps.data.dataset import OMITTED
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, text_of
from itemgaps.files.codes import KINDS, OPTION_OF_KIND
from itemgaps.files.guess.labels import credit_of, gap_of_label, options_of_labels
from itemgaps.files.guess.ratings import MOST_CATEGORIES
from itemgaps.files.guess.scores import (
    credit_scores,
    may_be_a_gap,
    may_be_a_heading,
    plain_scores,
    scale_of,
)
from itemgaps.wording import counted, option, some

if TYPE_CHECKING:
    from itemgaps.files.scores import Scoring

_MOST_IN_A_HINT = 20


def undeclared(scoring: Scoring, unknown: list[tuple[str, str]]) -> InputError:
    """The error for these pairs of an item and a value."""
    coded = [pair for pair in unknown if pair[1] in scoring.credit_codes(pair[0])]
    item, value = (coded or unknown)[0]
    spelled = {canonical(text): text for name, _ in unknown for text in scoring.counts[name]}
    text = spelled[value]
    same = [scoring.answers[name][value] for name, other in unknown if other == value]
    others = list(dict.fromkeys(spelled[other] for _, other in unknown if other != value))
    found = f"Item {item!r} holds {text!r} ({counted(same[0], 'time')}"
    found += f"; {sum(same):,} in {len(same)} items)" if len(same) > 1 else ")"
    found += f", which is neither {'an answer' if item in scoring.key else 'a score'}"
    found += " nor a declared gap."
    found += f" Also undeclared: {some(others)}." if others else ""
    if row := _only_row(scoring, unknown):
        return InputError(f"{found} All are in the {row} row: if that is no person, remove it.")
    fixes = [credit_fix(scoring)] if coded else _fixes(scoring, item, text)
    raw = [name for name, _ in unknown if coded and _may_be_raw(scoring, name)]
    if raw := [name for name in dict.fromkeys(raw) if not scoring.credit_codes(name)]:
        fixes.append(f"For the raw answers in {some(raw)}, add {option('key', 'FILE')}.")
    return InputError(" ".join([found, *fixes]))


def _only_row(scoring: Scoring, unknown: list[tuple[str, str]]) -> str:
    """Which row, the first or the last, alone holds several unknown values, as averages are."""
    once = all(scoring.answers[item][value] == 1 for item, value in unknown)
    if not (scoring.roles.wide and once and len({value for _, value in unknown}) > 2):
        return ""
    column = scoring.roles.source.column
    for row, place in ("first", 0), ("last", -1):
        if all(canonical(text_of(column(item).iat[place])) == v for item, v in unknown):
            return row
    return ""


def _fixes(scoring: Scoring, item: str, text: str) -> list[str]:
    """What the user may have meant by a value, and how to say so."""
    value, answers = canonical(text), scoring.answers[item]
    understood = sum(n for other, n in answers.items() if other in scoring.scores[item])
    stray = answers[value] == 1 and 2 * understood > answers.total()
    if stray and may_be_a_heading(text):
        return ["If its row is a heading or a note, remove that row."]
    if "," in value:
        return ["No option can name a value with a comma. Replace it in the file."]
    text = value if "," in text else text
    fixes = []
    if may_be_a_gap(value) or not (_may_be_raw(scoring, item) or credit_of(value)):
        kind = OPTION_OF_KIND[gap_of_label(value) or OMITTED]
        others = " or ".join(option(other) for other in KINDS if other != kind)
        if code := _code(scoring, text):
            fixes.append(f"If it marks a gap, use {option(kind, code)}, {others}.")
        else:
            fixes.append("If it marks a gap, empty its cells: in other items it is a score.")
    if item in scoring.key or options_of_labels(scoring.labels[item]):
        return [*fixes, f"If it is a wrong answer, add {option('scores', f'{text}=0')}."]
    as_score = _score_fixes(scoring, item, value)
    return [*fixes, *as_score] if may_be_a_gap(value) else [*as_score, *fixes]


def _code(scoring: Scoring, text: str) -> str:
    """The code for all items, or for some if it is a score of the others, as 9 is from 0 to 10.

    A long file's items cannot be given codes of their own.
    """
    value = canonical(text)
    holders = [item for item, answers in scoring.answers.items() if value in answers]
    coded = [item for item in holders if value not in scoring.scores[item]]
    if coded == holders:
        return text
    return ",".join(f"{item}={text}" for item in coded) if scoring.roles.wide else ""


def _score_fixes(scoring: Scoring, item: str, value: str) -> list[str]:
    unkeyed = [name for name in scoring.answers if name not in scoring.key]
    scale = scale_of({other for name in unkeyed for other in scoring.answers[name]})
    listing = option("scores", ",".join(scale))
    fixes = []
    others = [name for name in unkeyed if value not in scoring.answers[name]]
    binary = [name for name in others if _values(scoring, name) == {"0", "1"}]
    starts_alike = scale[:2] == ["0", "1"] and "0" in _values(scoring, item)
    rating = scoring.ratings.get(item)
    if rating and value in rating.scores:
        fixes.append(partial_credit_fix(full_credit=not rating.lowest))
    elif rating and item in scoring.ranges:
        span = f"{rating.lowest} to {rating.highest}"
        fixes.append(f"The given item has the values {span}: code this file alike.")
    elif rating and value.isdecimal() and (below := str(int(value) - 1)) in scoring.codes.general:
        fixes.append(
            f"{below} is declared a gap in all items. If this one's scale runs through it, declare "
            f"it for the others alone, as in {option('omitted', f'FIRST:LAST={below}')}. If not, "
            f"and {value} is on the scale, use {option('scores', f'{value}={value}')}."
        )
    elif rating and value.isdecimal() and 0 < int(value) - rating.lowest < MOST_CATEGORIES:
        fixes.append(f"If it is on the scale, use {option('scores', f'{value}={value}')}.")
    elif value in scale and binary and not starts_alike:
        fixes.append(
            f"{binary[0]} holds 0 and 1, so if these are scores, the items are coded "
            "differently. Recode each in the file to 0, 1, 2, ..."
        )
    elif value in scale and len(scale) == 2:
        fixes.append(f"If {scale[0]} is wrong and {scale[1]} is right, use {listing}.")
    elif value in plain_scores(scoring.answers[item], partial_credit=True):
        fixes.append(partial_credit_fix())
    elif value in scale and len(scale) <= _MOST_IN_A_HINT:
        model = "" if scoring.partial_credit else f" with {option('model', 'pcm')} or gpcm"
        fixes.append(f"If these are scores or ratings, use {listing}{model}.")
    elif not may_be_a_gap(value) and not scoring.declared:
        fixes.append(f"If it is a score, list them: {option('scores', 'LOWEST,...,HIGHEST')}.")
    if _may_be_raw(scoring, item) and not may_be_a_gap(value):
        how = "add the item to the key" if scoring.key else f"use {option('key', 'FILE')}"
        fixes.append(f"If these are raw answers, {how}.")
    return fixes


def _values(scoring: Scoring, item: str) -> set[str]:
    return {value for value in scoring.answers[item] if not may_be_a_gap(value)}


def _may_be_raw(scoring: Scoring, item: str) -> bool:
    """Whether an item lacks both a key and the lowest score, as options and ratings do."""
    answers, scores = scoring.answers[item], scoring.scores[item]
    return item not in scoring.key and not any(scores.get(value) == 0 for value in answers)


def credit_fix(scoring: Scoring) -> str:
    """Every item's credit codes are listed, also where no wrong answer gives one away."""
    values = [vs for vs in scoring.answers.values() if credit_scores([*vs, "10", "79"])]
    credit = credit_scores({value for answers in values for value in answers})
    listing = ",".join(f"{value}={score}" for value, score in credit.items())
    return (
        "If these are credit codes (10-19 one point, 20-29 two, 70-79 none), use "
        f"{option('scores', listing)}."
    )


def partial_credit_fix(full_credit: bool = True) -> str:
    fix = (
        f"For partial credit or ratings, use calibrate, pv or advise with {option('model', 'pcm')} "
        "or gpcm, or graded."
    )
    flag = option("full_credit", True)
    return fix + f" To count only each item's highest score as right, add {flag}." * full_credit
