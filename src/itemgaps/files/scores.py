"""What each value of an item means: a score, or a kind of gap. Nothing else is let through."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout, listed
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, canonical, is_number, level_counts, recoded
from itemgaps.files.codes import GapCodes, kind_of
from itemgaps.files.guess.labels import gap_of_label, options_of_labels, scores_of_labels
from itemgaps.files.guess.ratings import Rating, find_ratings, range_notes, stray_value
from itemgaps.files.guess.scores import (
    credit_scores,
    evident_options,
    filler_words,
    is_double_mark,
    may_be_a_gap,
    plain_scores,
    wrong_answers,
)
from itemgaps.files.roles import Roles
from itemgaps.files.score_hints import credit_fix, partial_credit_fix, undeclared
from itemgaps.limits import check_memory
from itemgaps.wording import counted, option, some

_HIGHEST_SCORE = 100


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
    scoring_of = partial(Scoring, roles, codes, layout, key, partial_credit, ranges)
    source = roles.source
    if roles.wide:
        size = len(roles.item_names) * len(roles.person)
        check_memory(2 * size, f"Scoring {size:,} cells", f"Name fewer {option('items')}.")
        scoring = scoring_of({name: source.counts(name) for name in roles.item_names})
        cells = np.empty((len(roles.item_names), len(roles.person)), dtype=np.int8)
        for row, name in zip(cells, roles.item_names, strict=True):
            column = source.quick_cells(name)
            meanings = [scoring.meanings[name].get(text, EMPTY) for text in (*column.levels, "")]
            row[:] = recoded(column.codes, np.array(meanings, dtype=np.int8))
        source.forget_items()
        return scoring.result(cells.T)
    column = source.cells(str(roles.score_column))
    texts = (*column.levels, "")
    pooled = scoring_of({"": level_counts(column)})
    if pooled.is_right_or_wrong and not ranges:  # then the items need not be told apart
        meanings = [pooled.meanings[""].get(text, EMPTY) for text in texts]
        return pooled.result(np.array(meanings, dtype=np.int8)[column.codes])
    kind, keys = pd.factorize(roles.item.codes.astype(np.int64) * len(texts) + column.codes + 1)
    pairs = [(roles.item_names[k // len(texts)], texts[k % len(texts) - 1]) for k in keys.tolist()]
    counts: dict[str, dict[str, int]] = {name: {} for name in roles.item_names}
    for (name, text), n in zip(pairs, np.bincount(kind).tolist(), strict=True):
        counts[name][text] = n
    scoring = scoring_of(counts)
    meanings = [scoring.meanings[name][text] for name, text in pairs]
    return scoring.result(np.array(meanings, dtype=np.int8)[kind])


class Scoring:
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
        if any(map(self.credit_codes, self.answers)):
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
        wrong |= {value for value in values if is_double_mark(value, self._options)}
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
                f"{given}, so all its other values would be wrong. {credit_fix(self)} If they "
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
            raise undeclared(self, unknown)
        for item in () if self.partial_credit else self.counts:
            if (top := max(map(self.scores[item].__getitem__, self.answers[item]), default=0)) > 1:
                raise InputError(f"Item {item!r} has scores up to {top}. {partial_credit_fix()}")

    def credit_codes(self, item: str) -> dict[str, int]:
        return credit_scores(self.answers[item])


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
