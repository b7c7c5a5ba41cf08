"""What each value of an item means: a score, or a kind of gap. Nothing else is let through."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from itemgaps.data.dataset import OMITTED
from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, canonical, is_number, level_counts, recoded, text_of
from itemgaps.files.codes import KINDS, OPTION_OF_KIND, GapCodes, kind_of
from itemgaps.files.guess.labels import credit_of, gap_of_label, options_of_labels, scores_of_labels
from itemgaps.files.guess.ratings import (
    MOST_CATEGORIES,
    Rating,
    find_ratings,
    range_notes,
    stray_value,
)
from itemgaps.files.guess.scores import (
    credit_scores,
    evident_options,
    filler_words,
    may_be_a_gap,
    may_be_a_heading,
    plain_scores,
    scale_of,
    wrong_answers,
)
from itemgaps.files.roles import Roles
from itemgaps.wording import counted, option, some

_HIGHEST_SCORE = 100
_MOST_IN_A_HINT = 20


@dataclass(frozen=True, eq=False)
class Scores:
    """The score or gap in each cell: rows x items if wide, and one a row if long.

    `categories` are the items' numbers of scores, where labels declare all of them. `from_answers`
    says that a score cannot be spelled as the file's own values. `lowest` is as in `Dataset`.
    `stray` asks about a value that may be a slip, such as a single 2 among zeros and ones.
    """

    cells: np.ndarray
    categories: np.ndarray | None = None
    from_answers: bool = False
    notes: tuple[str, ...] = ()
    lowest: np.ndarray | None = None
    stray: str = ""


def read_scores(
    roles: Roles,
    codes: GapCodes,
    layout: Layout,
    key: Mapping[str, str],
    partial_credit: bool,
    ranges: Mapping[str, range],
) -> Scores:
    """Score every item: by the key, by the declared scores, by its labels or by its spelling.

    `ranges` are the values of the items whose scale is known.
    """
    scoring_of = partial(_Scoring, roles, codes, layout, key, partial_credit, ranges)
    source = roles.source
    if roles.wide:
        columns = {name: source.small.get(name) or source.cells(name) for name in roles.item_names}
        counts = {name: level_counts(column) for name, column in columns.items()}
        scoring = scoring_of(counts)
        cells = np.empty((len(columns), len(roles.person)), dtype=np.int8)
        for row, (name, column) in zip(cells, columns.items(), strict=True):
            meanings = [scoring.meanings[name].get(text, EMPTY) for text in (*column.levels, "")]
            row[:] = recoded(column.codes, np.array(meanings, dtype=np.int8))
        return scoring.result(cells.T)
    column = source.cells(str(roles.score_column))
    texts = (*column.levels, "")
    pooled = scoring_of({"": level_counts(column)})
    if pooled.is_right_or_wrong and not ranges:  # then the items need not be told apart
        meanings = [pooled.meanings[""].get(text, EMPTY) for text in texts]
        return pooled.result(np.array(meanings, dtype=np.int8)[column.codes])
    kind, keys = pd.factorize(roles.item.codes.astype(np.int64) * len(texts) + column.codes + 1)
    pairs = [(roles.item_names[k // len(texts)], texts[k % len(texts) - 1]) for k in keys.tolist()]
    counts = {name: {} for name in roles.item_names}
    for (name, text), n in zip(pairs, np.bincount(kind).tolist(), strict=True):
        counts[name][text] = n
    scoring = scoring_of(counts)
    meanings = [scoring.meanings[name][text] for name, text in pairs]
    return scoring.result(np.array(meanings, dtype=np.int8)[kind])


class _Scoring:
    """The rules for items in which each text occurs as often as `counts` says."""

    def __init__(
        self,
        roles: Roles,
        codes: GapCodes,
        layout: Layout,
        key: Mapping[str, str],
        partial_credit: bool,
        ranges: Mapping[str, range],
        counts: Mapping[str, Mapping[str, int]],
    ) -> None:
        self.roles, self.codes, self.layout, self.counts = roles, codes, layout, counts
        self.partial_credit = partial_credit or layout.full_credit
        self.ranges = ranges
        self.in_order, self.by_value = _declared_scores(layout)
        self.declared = self.in_order | self.by_value
        self.key = {item: list(map(canonical, right.split("|"))) for item, right in key.items()}
        self.gaps: dict[str, dict[str, int]] = {}
        self.labels: dict[str, Mapping[str, str]] = {}
        self.answers: dict[str, Counter[str]] = {}
        for item, texts in counts.items():
            column = roles.score_column or item
            self.gaps[item] = codes.of_item(roles.source, column)
            self.labels[item] = roles.source.labels.get(column, {})
            self.answers[item] = Counter()
            for text, n in texts.items():
                if kind_of(text, self.gaps[item]) is None:
                    self.answers[item][canonical(text)] += n

    @property
    def is_right_or_wrong(self) -> bool:
        if self.key or self.layout.full_credit or self.by_value:
            return False
        return all(
            self.scores[item].get(v) in (0, 1) for item, vs in self.answers.items() for v in vs
        )

    @cached_property
    def scores(self) -> dict[str, dict[str, int]]:
        """The score of each value that is understood, by item."""
        return {
            item: self._by_key(item) if item in self.key else self._without_key(item)
            for item in self.counts
        }

    @cached_property
    def by_labels(self) -> dict[str, dict[str, int]]:
        return {item: scores_of_labels(labels) for item, labels in self.labels.items()}

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        """The items that hold ratings or partial credit, and whose values nothing else explains.

        Beside a key or credit codes, 1 to 4 are options. Declaring 2=2 only confirms a value.
        """
        recoded = any(value != str(score) for value, score in self.by_value.items())
        if self.key or self.layout.full_credit or self.in_order or recoded:
            return {}
        if any(map(self._credit_codes, self.answers)):
            return {}
        unexplained = {
            item: answers
            for item, answers in self.answers.items()
            if not self.by_labels[item] and not answers.keys() <= self.by_value.keys()
        }
        known = {
            item: Rating({value: answers[str(value)] for value in own}, own.start)
            for item, answers in self.answers.items()
            if (own := self.ranges.get(item)) and not self.by_labels[item]
        }
        return find_ratings(unexplained, self.labels, self.by_value) | known

    @cached_property
    def meanings(self) -> dict[str, dict[str, int]]:
        """The score or the kind of gap of each text, by item."""
        self._check_understood()
        meanings = {}
        for item, texts in self.counts.items():
            scores = self.scores[item]
            if self.layout.full_credit:
                top = max(self._top(item), 1)
                scores = {value: int(score == top) for value, score in scores.items()}
            gaps = self.gaps[item]
            meanings[item] = {t: kind_of(t, gaps) or scores[canonical(t)] for t in texts}
        return meanings

    def result(self, cells: np.ndarray) -> Scores:
        labelled = [item for item in self.counts if self.scores[item] == self.by_labels[item] != {}]
        categories = None
        if self.roles.wide and len(labelled) == len(self.counts):
            most = _HIGHEST_SCORE if self.partial_credit and not self.layout.full_credit else 1
            categories = np.array([min(self._top(item), most) + 1 for item in labelled])
        decoded = any(str(s) != v for item in labelled for v, s in self.scores[item].items())
        notes = ["The items were scored by their value labels."] if decoded else []
        void = [item for item in self.counts if len(self.answers[item]) > 1 and not self._top(item)]
        if keyed := [item for item in void if item in self.key]:
            notes.append(f"Nobody gave the key's answer to {some(keyed)}: check its spelling.")
        if self.declared and (void := [item for item in void if item not in keyed]):
            notes.append(
                f"{option('scores')} leaves no right answer in {some(void)}. To count each item's "
                f"own highest score as right, use {option('full_credit', True)}."
            )
        if unnamed := self._unnamed_gaps():
            value = next(iter(unnamed.values()))
            notes.append(
                f"Taken as omitted: {some([f'{v} ({label})' for label, v in unnamed.items()])}. "
                f"For another kind of gap, add {option('not_administered', value)} or the like."
            )
        options = any(map(options_of_labels, self.labels.values()))
        from_answers = bool(self.key) or decoded or options or self.layout.full_credit
        lowest = None
        if self.partial_credit and (silent := self._unanswered_ranges()) and categories is None:
            categories = np.array(
                [silent.get(i, (0, self._top(i) or 1))[1] + 1 for i in self.counts]
            )
        if any(rating.lowest for rating in self.ratings.values()):
            origins = {item: rating.lowest for item, rating in self.ratings.items()}
            origins |= {item: span[0] for item, span in self._unanswered_ranges().items()}
            lowest = np.array([origins.get(item, 0) for item in self.counts], dtype=np.int8)
            notes += range_notes(self.ratings)
            if 1 in lowest:
                notes[-1] += f" If they are the options of questions, use {option('key', 'FILE')}."
        if stray := self._stray():
            notes.append(stray)
        return Scores(cells, categories, from_answers, tuple(notes), lowest, stray)

    def _unanswered_ranges(self) -> dict[str, tuple[int, int]]:
        """An item without answers has the lowest value and the top score of most others."""
        spans = Counter((r.lowest, r.highest - r.lowest) for r in self.ratings.values())
        usual = [span for span, _ in spans.most_common(1) if span[1] > 1]
        silent = [item for item in self.answers if not (self.answers[item] or item in self.ratings)]
        return {item: span for span in usual for item in silent}

    def _stray(self) -> str:
        found = stray_value({i: own for i, own in self.ratings.items() if i not in self.ranges})
        if found is None or str(found[1]) in self.by_value:
            return ""
        item, value = found
        times = counted(self.ratings[item].counts[value], "time")
        return (
            f"Item {item!r} holds {value} ({times}), so seldom beside its other values that it may "
            f"be a slip. If it is, correct it, or use {option('omitted', f'{item}={value}')}. If "
            f"it is a score, use {option('scores', f'{value}={value}')}."
        )

    def _unnamed_gaps(self) -> dict[str, str]:
        """By label, the user-missing codes that occur and whose kind nobody has named."""
        missing, column = self.roles.source.user_missing, self.roles.score_column
        return {
            labels[value]: value
            for item, labels in self.labels.items()
            for value in sorted(missing.get(column or item, frozenset()) & labels.keys())
            if gap_of_label(labels[value]) is None and value not in self.codes.general
            if value in map(canonical, self.counts[item])
        }

    def _top(self, item: str) -> int:
        """The highest score that the item's labels declare, or else that it holds."""
        scores = self.scores[item]
        values = [*self.answers[item], *(self.by_labels[item].keys() & scores.keys())]
        return max((scores[value] for value in values), default=0)

    def _without_key(self, item: str) -> dict[str, int]:
        if options := options_of_labels(self.labels[item]):
            return {value: 0 for value, score in self.by_value.items() if not score} | options
        if self.in_order:
            return self.declared
        if self.partial_credit and item in self.ratings:
            return self.ratings[item].scores
        scores = self.by_labels[item] or plain_scores(self.answers[item], self.partial_credit)
        return scores | self.declared

    def _by_key(self, item: str) -> dict[str, int]:
        """Declared scores may be meant for the items without a key, so an option stays one."""
        right, values = self.key[item], self.answers[item]
        declared = self.by_value
        if len(right[0]) == 1:
            declared = {value: 0 for value, score in declared.items() if not score}
        labelled = [value for value in values if value in self.labels[item]]
        wrong = {*wrong_answers(values, right, self._options), *labelled} - self._fillers
        scores = dict.fromkeys(wrong, 0) | declared
        scores |= {answer: max(declared.get(answer, 1), 1) for answer in right}
        self._check_key(item, scores)
        return scores

    @cached_property
    def _options(self) -> set[str]:
        given = {value for item in self.key for value in self.answers.get(item, ())}
        return evident_options([a for right in self.key.values() for a in right], given)

    @cached_property
    def _fillers(self) -> set[str]:
        texts = {i: self.answers.get(i, ()) for i, right in self.key.items() if len(right[0]) > 1}
        return filler_words(texts, {answer for item in texts for answer in self.key[item]})

    def _check_key(self, item: str, scores: Mapping[str, int]) -> None:
        right, values = self.key[item], self.answers[item]
        given = f"The key gives {right[0]!r} for item {item!r}"
        if any(answer in self.gaps[item] for answer in right):
            raise InputError(f"{given}, which is also declared as a gap.")
        answers = [value for value in values if not may_be_a_gap(value)]
        kinds = {(is_number(value), len(value) == 1 and value.isalpha()) for value in answers}
        alike = (is_number(right[0]), len(right[0]) == 1 and right[0].isalpha()) in kinds
        if len(answers) > 1 and not alike and all(len(value) == 1 for value in answers):
            raise InputError(f"{given}, which holds {some(answers)}. Spell the key as the answers.")
        credit = credit_scores(values)
        if any(scores[v] != score and v not in self.declared for v, score in credit.items()):
            wrong = ",".join(f"{value}=0" for value in credit if value not in right)
            raise InputError(
                f"{given}, so all its other values would be wrong. {self._credit_fix()} If they "
                f"are answers, use {option('scores', wrong)}."
            )

    def _check_understood(self) -> None:
        unknown = [
            (item, value)
            for item, values in self.answers.items()
            for value in values
            if value not in self.scores[item]
        ]
        if unknown:
            raise self._undeclared(unknown)
        for item in () if self.partial_credit else self.counts:
            if (top := max(map(self.scores[item].__getitem__, self.answers[item]), default=0)) > 1:
                raise InputError(f"Item {item!r} has scores up to {top}. {_partial_credit_fix()}")

    def _undeclared(self, unknown: list[tuple[str, str]]) -> InputError:
        coded = [pair for pair in unknown if pair[1] in self._credit_codes(pair[0])]
        item, value = (coded or unknown)[0]
        spelled = {canonical(text): text for name, _ in unknown for text in self.counts[name]}
        text = spelled[value]
        same = [self.answers[name][value] for name, other in unknown if other == value]
        others = list(dict.fromkeys(spelled[other] for _, other in unknown if other != value))
        found = f"Item {item!r} holds {text!r} ({counted(same[0], 'time')}"
        found += f"; {sum(same):,} in {len(same)} items)" if len(same) > 1 else ")"
        found += f", which is neither {'an answer' if item in self.key else 'a score'}"
        found += " nor a declared gap."
        found += f" Also undeclared: {some(others)}." if others else ""
        if row := self._only_row(unknown):
            return InputError(f"{found} All are in the {row} row: if that is no person, remove it.")
        fixes = [self._credit_fix()] if coded else self._fixes(item, text)
        raw = [name for name, _ in unknown if coded and self._may_be_raw(name)]
        if raw := [name for name in dict.fromkeys(raw) if not self._credit_codes(name)]:
            fixes.append(f"For the raw answers in {some(raw)}, add {option('key', 'FILE')}.")
        return InputError(" ".join([found, *fixes]))

    def _only_row(self, unknown: list[tuple[str, str]]) -> str:
        """Which row, the first or the last, alone holds several unknown values, as averages are."""
        once = all(self.answers[item][value] == 1 for item, value in unknown)
        if not (self.roles.wide and once and len({value for _, value in unknown}) > 2):
            return ""
        column = self.roles.source.column
        for row, place in ("first", 0), ("last", -1):
            if all(canonical(text_of(column(item).iat[place])) == v for item, v in unknown):
                return row
        return ""

    def _fixes(self, item: str, text: str) -> list[str]:
        """What the user may have meant by a value, and how to say so."""
        value, answers = canonical(text), self.answers[item]
        understood = sum(n for other, n in answers.items() if other in self.scores[item])
        stray = answers[value] == 1 and 2 * understood > answers.total()
        if stray and may_be_a_heading(text):
            return ["If its row is a heading or a note, remove that row."]
        fixes = []
        if may_be_a_gap(value) or not (self._may_be_raw(item) or credit_of(value)):
            kind = OPTION_OF_KIND[gap_of_label(value) or OMITTED]
            others = " or ".join(option(other) for other in KINDS if other != kind)
            fixes.append(f"If it marks a gap, use {option(kind, text)}, {others}.")
        if item in self.key or options_of_labels(self.labels[item]):
            return [*fixes, f"If it is a wrong answer, add {option('scores', f'{text}=0')}."]
        as_score = self._score_fixes(item, value)
        return [*fixes, *as_score] if may_be_a_gap(value) else [*as_score, *fixes]

    def _score_fixes(self, item: str, value: str) -> list[str]:
        unkeyed = [name for name in self.answers if name not in self.key]
        scale = scale_of({other for name in unkeyed for other in self.answers[name]})
        listing = option("scores", ",".join(scale))
        fixes = []
        others = [name for name in unkeyed if value not in self.answers[name]]
        binary = [name for name in others if self._values(name) == {"0", "1"}]
        starts_alike = scale[:2] == ["0", "1"] and "0" in self._values(item)
        rating = self.ratings.get(item)
        if rating and value in rating.scores:
            fixes.append(_partial_credit_fix(full_credit=not rating.lowest))
        elif rating and item in self.ranges:
            span = f"{rating.lowest} to {rating.highest}"
            fixes.append(f"The given item has the values {span}: code this file alike.")
        elif rating and value.isdecimal() and 0 < int(value) - rating.lowest < MOST_CATEGORIES:
            fixes.append(f"If it is on the scale, use {option('scores', f'{value}={value}')}.")
        elif value in scale and binary and not starts_alike:
            fixes.append(
                f"{binary[0]} holds 0 and 1, so if these are scores, the items are coded "
                "differently. Recode each in the file to 0, 1, 2, ..."
            )
        elif value in scale and len(scale) == 2:
            fixes.append(f"If {scale[0]} is wrong and {scale[1]} is right, use {listing}.")
        elif value in plain_scores(self.answers[item], partial_credit=True):
            fixes.append(_partial_credit_fix())
        elif value in scale and len(scale) <= _MOST_IN_A_HINT:
            model = "" if self.partial_credit else f" with {option('model', 'pcm')} or gpcm"
            fixes.append(f"If these are scores or ratings, use {listing}{model}.")
        elif not may_be_a_gap(value) and not self.declared:
            fixes.append(f"If it is a score, list them: {option('scores', 'LOWEST,...,HIGHEST')}.")
        if self._may_be_raw(item) and not may_be_a_gap(value):
            how = "add the item to the key" if self.key else f"use {option('key', 'FILE')}"
            fixes.append(f"If these are raw answers, {how}.")
        return fixes

    def _values(self, item: str) -> set[str]:
        return {value for value in self.answers[item] if not may_be_a_gap(value)}

    def _may_be_raw(self, item: str) -> bool:
        """Whether an item lacks both a key and the lowest score, as options and ratings do."""
        answers, scores = self.answers[item], self.scores[item]
        return item not in self.key and not any(scores.get(value) == 0 for value in answers)

    def _credit_codes(self, item: str) -> dict[str, int]:
        return credit_scores(self.answers[item])

    def _credit_fix(self) -> str:
        """Every item's credit codes are listed, also where no wrong answer gives one away."""
        values = [vs for vs in self.answers.values() if credit_scores([*vs, "10", "79"])]
        credit = credit_scores({value for answers in values for value in answers})
        listing = ",".join(f"{value}={score}" for value, score in credit.items())
        return (
            "If these are credit codes (10-19 one point, 20-29 two, 70-79 none), use "
            f"{option('scores', listing)}."
        )


def _declared_scores(layout: Layout) -> tuple[dict[str, int], dict[str, int]]:
    """The values that are listed from lowest to highest, and those given as VALUE=SCORE."""
    in_order: dict[str, int] = {}
    by_value: dict[str, int] = {}
    for entry in listed(layout.scores):
        value, equals, score = entry.rpartition("=")
        if not equals:
            value, score = score, str(len(in_order))
        if not score.isdecimal() or int(score) > _HIGHEST_SCORE:
            raise InputError(
                f"{option('scores')} makes {value!r} the score {score}, but scores are whole "
                f"numbers from 0 to {_HIGHEST_SCORE}."
            )
        (by_value if equals else in_order)[canonical(value)] = int(score)
    return in_order, by_value


def _partial_credit_fix(full_credit: bool = True) -> str:
    fix = (
        f"For partial credit or ratings, use calibrate, pv or advise with {option('model', 'pcm')} "
        "or gpcm, or graded."
    )
    flag = option("full_credit", True)
    return fix + f" To count only each item's highest score as right, add {flag}." * full_credit
