"""What each value of an item means: a score, or a kind of gap. Nothing else is let through."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, is_number
from itemgaps.files.codes import GapCodes, kind_of
from itemgaps.wording import counted, some

Counts = Mapping[str, int]
"""How often each text occurs in one item."""

# An item uses one spelling, so that an N among zeros and ones is not taken for "no".
SPELLINGS = (
    {"0": 0, "1": 1},
    {"n": 0, "y": 1, "no": 0, "yes": 1},
    {"f": 0, "t": 1, "false": 0, "true": 1},
    {"incorrect": 0, "wrong": 0, "correct": 1, "right": 1},
)
_HIGHEST_UNDECLARED = 5  # from 6 up, surveys' values are codes for gaps
_HIGHEST_SCORE = 100
_CHOICE = re.compile(r"[a-h1-5]")
_USUAL_CODE = re.compile(r"-\d+|9*[6-9]")


@dataclass(frozen=True)
class Scoring:
    """The rules that turn cells into scores."""

    codes: GapCodes
    user_missing: Mapping[str, Mapping[str, int]]
    layout: Layout
    key: Mapping[str, str] | None
    partial_credit: bool

    def meanings(
        self, counts: Mapping[str, Counts], column: str | None = None
    ) -> dict[str, list[int]]:
        """The score or gap for each text of each item. `column` holds them all in a long file."""
        declared = self._declared()
        found: dict[str, list[int]] = {}
        unknown: list[tuple[str, str, int]] = []
        for item, texts in counts.items():
            name = column or item
            codes = {
                **self.user_missing.get(name, {}),
                **self.codes.general,
                **self.codes.by_column.get(name, {}),
            }
            gaps = {text: kind_of(text, codes) for text in texts}
            answers = {text: n for text, n in texts.items() if gaps[text] is None}
            scores = self._scores(item, answers, declared)
            unknown += [(item, t, n) for t, n in answers.items() if canonical(t) not in scores]
            found[item] = [gaps[text] or scores.get(canonical(text), 0) for text in texts]
        if unknown:
            raise self._undeclared(unknown, {canonical(t) for c in counts.values() for t in c})
        return found

    def _declared(self) -> dict[str, int]:
        scores = {}
        for position, entry in enumerate(listed(self.layout.scores)):
            value, equals, score = entry.rpartition("=")
            if not equals:
                value, score = score, str(position)
            if not score.isdecimal() or int(score) > (_HIGHEST_SCORE if self.partial_credit else 1):
                raise InputError(
                    f"--scores makes {value!r} the score {score}, but the scores here are "
                    f"{f'0 to {_HIGHEST_SCORE}' if self.partial_credit else '0 and 1'}. "
                    "Say what each value counts as, such as --scores 0=0,1=0,2=1."
                )
            scores[canonical(value)] = int(score)
        return scores

    def _scores(self, item: str, answers: Counts, declared: dict[str, int]) -> Mapping[str, int]:
        values = [canonical(text) for text in answers]
        if self.key is not None:
            return _by_key(item, values, self.key) | declared
        if declared and "=" not in listed(self.layout.scores)[0]:
            return declared
        if not declared and SPELLINGS[0].keys() >= set(values):
            return SPELLINGS[0]
        counts = list(zip(values, answers.values(), strict=True))
        scores = dict(max(SPELLINGS, key=lambda s: sum(n for value, n in counts if value in s)))
        if self.partial_credit and "0" in values:
            for score in range(2, _HIGHEST_UNDECLARED + 1):
                if str(score - 1) not in values:
                    break
                scores[str(score)] = score
        return scores | declared

    def _undeclared(self, unknown: list[tuple[str, str, int]], values: set[str]) -> InputError:
        item, text, count = unknown[0]
        value = canonical(text)
        same = [n for _, other, n in unknown if canonical(other) == value]
        others = list(dict.fromkeys(t for _, t, _ in unknown if canonical(t) != value))
        found = f"Item {item!r} holds {text!r} ({counted(count, 'time')}"
        found += f"; {sum(same):,} in {len(same)} items)" if len(same) > 1 else ")"
        found += f", which is neither {'an answer' if self.key else 'a score'} nor a declared gap."
        found += f" Also undeclared: {some(others)}." if others else ""
        gap = f"If it marks a gap, use --omitted {text}, --not-reached or --not-administered."
        return InputError(" ".join(filter(None, [found, gap, self._other_fix(text, values)])))

    def _other_fix(self, text: str, values: set[str]) -> str:
        if self.key:
            return f"If it is a wrong answer, use --scores {text}=0."
        if "0" not in values and {"1", "2"} <= values and "3" not in values:
            return "If 1 is wrong and 2 is right, use --scores 1,2."
        if not is_number(text) or "0" not in values:
            scores = "LOWEST,...,HIGHEST" if self.partial_credit else "WRONG,RIGHT"
            return f"If these are raw answers, use --key FILE; if scores, --scores {scores}."
        if _USUAL_CODE.fullmatch(canonical(text)):
            return ""
        if self.partial_credit:
            return "If it is a score, list them all, such as --scores 0,1,2,3."
        return (
            "If it is partial credit, use calibrate with --model pcm or gpcm, or make it right or "
            f"wrong, such as --scores 1=0,{text}=1."
        )


def _by_key(item: str, values: list[str], key: Mapping[str, str]) -> dict[str, int]:
    """Right and wrong answers. A value unlike the key's answers may be a code, and is neither."""
    if item not in key:
        raise InputError(f"The key has no answer for the item {item!r}.")
    right = [canonical(answer) for answer in key[item].split("|")]
    choices = {canonical(answer) for answer in key.values() if len(answer) == 1}

    def is_answer(value: str) -> bool:
        if len(right[0]) > 1:
            return not _USUAL_CODE.fullmatch(value)
        alike = value.isdecimal() == right[0].isdecimal()
        return alike and (value in choices or _CHOICE.fullmatch(value) is not None)

    return {value: 0 for value in values if is_answer(value)} | dict.fromkeys(right, 1)
