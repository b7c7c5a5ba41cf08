"""What is guessed about the rows and headings of a table, each rule with its reason."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from itemgaps.files.cells import canonical, is_number
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.source import text_rows

HEAD_ROWS = 60

_MOST = 0.8  # the share of rows or columns that must agree, which leaves room for a stray one
_FEWEST = 3  # rows or columns from which a pattern is believed
_EDGE_ROWS = 8
_LABEL_COLUMNS = 3
_SAMPLED_COLUMNS = 12
_RESPONSE_STRING = re.compile(r"\s*(?:[^\s,;|]+\s+){0,2}([\dA-Ea-e.*x-]{5,})\s*")
_QUIZ_QUESTION = re.compile(r"\d+: .*", re.DOTALL)
_SURVEY_SUBHEADINGS = {"Response", "Open-Ended Response"}
_SUMMARY = re.compile(
    r"(((overall|group|class|item|grand) )?(average|totals?)( score)?|(class|item|overall) mean"
    r"|(points|marks) possible|(max|maximum|possible) (points|marks|score)|answer key"
    r"|correct answers?|(%|percent) correct|standard deviation|std\.? ?dev\.?):?",
    re.IGNORECASE,
)
_ANY_SUMMARY = re.compile(
    _SUMMARY.pattern + r"|(mean|avg|median|sum|min|max|minimum|maximum|sd|std|count|key):?"
    r"|(correct|solutions?|answers?|points|marks|out of|possible):?",
    re.IGNORECASE,
)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names most of the columns; a title above it fills few cells."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    widest = max(filled)
    return next(
        k
        for k, (row, count) in enumerate(zip(rows, filled, strict=True))
        if 3 * count > 2 * widest or (count == widest - 1 > 0 and not row[0].strip())
    )


def has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each row starts with a name that the header skips, as from R's write.table."""
    rows = [row for row in rows if row]
    longer = all(len(row) == len(header) + 1 for row in rows)
    return longer and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)


def other_layout(lines: Sequence[str]) -> str | None:
    """What a text file is and the way forward, if its first lines show that it is no table."""
    lines = [line.rstrip() for line in lines if line.strip()]
    if any(re.match(r";\s*ENTRY\s+MEASURE\b", line) for line in lines[:_FEWEST]):
        return (
            "a Winsteps file of measures. For Rasch items, save its NAME and MEASURE as the "
            "columns item and b of a CSV file. Partial credit needs the thresholds b1, b2, ..."
        )
    if _are_response_strings(lines) or lines[0].strip().upper() == "&INST":
        return (
            "fixed-width response strings, with one character an item. Split them into a column "
            "for each item (Excel's Text to Columns, R's read.fwf), add a header, and save as CSV."
        )
    if _is_three_line_log(lines):
        return (
            "a log with three lines a student: the number of attempts, the items and the scores. "
            "Write it with one row a response, under the header person,item,score."
        )
    return None


def _are_response_strings(lines: Sequence[str]) -> bool:
    """Even the first line ends in a run of scores or options, as long as those of the others."""
    matches = [_RESPONSE_STRING.fullmatch(line) for line in lines]
    if len(lines) < _FEWEST or not matches[0]:
        return False
    alike = sum(len(match[1]) == len(matches[0][1]) for match in matches if match)
    return alike >= _MOST * len(lines)


def _is_three_line_log(lines: Sequence[str]) -> bool:
    """Every third line is a number, which counts the cells of the next two."""
    rows = [re.findall(r"[^\s,;]+", line) for line in lines]
    students = list(zip(rows[::3], rows[1::3], rows[2::3], strict=False))
    counted = (
        count == [str(len(items))] == [str(len(scores))] for count, items, scores in students
    )
    return len(students) > 1 and all(counted)


def quiz_headings(names: Sequence[str]) -> list[str]:
    """The headings, with a quiz report's score columns named after their questions.

    Such a report (Canvas's) has each answer under `701: the question`, and then its score under
    the points possible. After other headings a number counts as points if it follows several.
    """
    pairs = {
        k: (question, points)
        for k, (question, points) in enumerate(pairwise(names))
        if is_number(points) and question and not is_number(question)
    }
    paired = Counter(points for _, points in pairs.values())
    headings = list(names)
    for k, (question, points) in pairs.items():
        if _QUIZ_QUESTION.fullmatch(question) or paired[points] > 1:
            headings[k : k + 2] = f"answer to {question}", question
    return headings


def quiz_scores(names: Sequence[str]) -> list[str]:
    """The score columns that `quiz_headings` named. They are a quiz report's items."""
    return [name for before, name in pairwise(names) if before == f"answer to {name}"]


def survey_header_rows(table: Columns) -> int:
    """How many rows under the header are more header, as survey tools export them.

    Qualtrics ends its header with a row of `{"ImportId": ...}`. Without that mark, a first row is
    taken for the questions only if no person could have given it.
    """
    if _ends_in_numbers(table):
        return 0
    for k, cell in enumerate(table.series(0, slice(2)).tolist()):
        if str(cell).startswith('{"ImportId"'):
            return k + 1
    spread = table.at(range(0, len(table.names), 1 + len(table.names) // _SAMPLED_COLUMNS))
    first, *others = text_rows(spread.frame(rows=slice(_EDGE_ROWS)))
    if len(others) < _FEWEST:
        return 0
    columns = list(zip(*others, strict=True))
    return int(_has_text_over_numbers(first, columns) or _has_questions(first, columns))


def _ends_in_numbers(table: Columns) -> bool:
    """Whether the last column is typed as numbers, which a row of headings would prevent."""
    first = table.first(-1)
    return isinstance(first, np.number) and not np.isnan(first)


def _has_text_over_numbers(row: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """A different text tops each numeric column. An absent person has one word in all of them."""
    tops = [cell for cell, column in zip(row, columns, strict=True) if _are_numbers(column)]
    texts = {cell for cell in tops if canonical(cell) and not is_number(cell)}
    return len(texts) > _FEWEST and len(texts) >= _MOST * len(tops)


def _has_questions(row: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """The row has no id like the others', and it has questions, SurveyMonkey's subheadings, or a
    phrase of its own over each column of repeated answers."""
    questions = {cell for cell in row if cell.endswith("?") and len(cell.split()) >= _FEWEST}
    marks = len(questions) + sum(cell in _SURVEY_SUBHEADINGS for cell in row)
    pairs = zip(row, columns, strict=True)
    phrases = {cell for cell, below in pairs if " " in cell and cell not in below}
    repeated = sum(len(set(below)) < len(below) for below in columns)
    own_phrases = min(len(phrases), repeated) >= max(_MOST * len(row), _FEWEST)
    return (marks > 1 or own_phrases) and _is_no_id(row[0], columns[0])


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if canonical(cell)]
    return bool(filled) and all(map(is_number, filled))


def _is_no_id(cell: str, ids: Sequence[str]) -> bool:
    """Whether a cell without a digit stands among ids that have them, such as S001."""
    numbered = sum(bool(re.search(r"\d", other)) for other in ids)
    return not re.search(r"\d", cell) and numbered >= _MOST * len(ids) > 0


def summary_rows(table: Columns) -> dict[int, str]:
    """The places and labels of rows such as `Overall average` above or below the persons.

    The label is the row's first filled cell, in a column of ids or names: among `Low` and `High`,
    `Average` is a value. Key and Mean are surnames too, and count only among numbered ids. Max and
    Min are common names, and count only beside another such row.
    """
    if len(table.names) < _FEWEST:
        return {}
    every, left = range(len(table)), table.at(range(_LABEL_COLUMNS))
    ends = np.array([0, every[-1]])
    corners = [cell for k in range(_LABEL_COLUMNS) for cell in left.series(k, ends)]
    if not any(_ANY_SUMMARY.fullmatch(str(cell).strip()) for cell in corners):
        return {}
    places = sorted({*every[:_EDGE_ROWS], *every[-_EDGE_ROWS:]})
    rows = dict(zip(places, text_rows(left.frame(rows=np.array(places))), strict=True))
    labels = {k: next(filter(None, row), "") for k, row in rows.items()}
    persons = [k for k in places if not _ANY_SUMMARY.fullmatch(labels[k])]
    found = {}
    for k in places if persons else []:
        if k < persons[0] or k > persons[-1]:
            column = rows[k].index(labels[k])
            ids = [rows[person][column] for person in persons if rows[person][column]]
            is_plain = _SUMMARY.fullmatch(labels[k]) or _is_no_id(labels[k], ids)
            if is_plain and len(set(ids)) >= _MOST * len(ids) > 0:
                found[k] = labels[k]
    sure = [k for k, label in found.items() if label.casefold() not in ("max", "min")]
    return {k: label for k, label in found.items() if any(abs(k - s) < _FEWEST for s in sure)}


def header_copies(table: Columns) -> list[int]:
    """The places of the rows that repeat the header, as where files were joined end to end."""
    if len(table.names) < 2 or _ends_in_numbers(table):
        return []
    places = np.flatnonzero((table.series(0) == table.names[0]).to_numpy(bool, na_value=False))
    rows = text_rows(table.frame(rows=places)) if len(places) else []
    return [k for k, row in zip(places.tolist(), rows, strict=True) if row == table.names]
