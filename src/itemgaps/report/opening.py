"""How a study's page opens: its question, which methods stay close, and what failed."""

from collections.abc import Iterator, Mapping

import pandas as pd

from itemgaps.report import judge
from itemgaps.report.claim import Grounds, all_of
from itemgaps.report.document import Block, Entries, Entry, Notice, Section
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Outcome, where
from itemgaps.report.table import Cell, Number, Row, Table
from itemgaps.report.text import listed, percent
from itemgaps.report.verdict import Badge, Verdict
from itemgaps.study.run.verdict import suspicions
from itemgaps.wording import counted

_WORDS = {Verdict.HOLDS: "Close", Verdict.FAILS: "Not close", Verdict.UNDECIDED: "Undecided"}
_NONE = "No estimates"
_ALL_WORDS = (*_WORDS.values(), _NONE)
_MOST_NAMED, _MOST_OTHERS = 6, 3


def opening(outcome: Outcome) -> Iterator[Block]:
    study = outcome.study
    sizes = counted(len(study.methods), "method"), counted(len(study.conditions), "condition")
    size = f"The study has {' in '.join(sizes)}, with {_replications(outcome)}."
    yield f"{study.aims} {size}".lstrip()
    fewest = outcome.failures["replications"].min()
    if outcome.short:
        yield Notice(
            f"This is a short run, with {study.replications:,} of the study's "
            f"{counted(study.full_replications, 'replication')}. Mind the Monte Carlo errors."
        )
    elif fewest < judge.FEWEST_REPLICATIONS:
        count = counted(fewest, "replication")
        yield Notice(f"With {count}, even the Monte Carlo errors are rough.")
    yield Section("result", "Result", list(_result(outcome)))


def _replications(outcome: Outcome) -> str:
    """Each method's own number, in one condition."""
    methods: dict[str, list[str]] = {}
    for method, counts in outcome.failures.groupby("method", sort=False)["replications"]:
        ends = dict.fromkeys(f"{end:,}" for end in (counts.min(), counts.max()))
        methods.setdefault(" to ".join(ends), []).append(str(method))
    if len(methods) == 1:
        return f"{next(iter(methods))} replications each"
    commonest = max(methods, key=lambda count: len(methods[count]))
    if len(methods[commonest]) > _MOST_NAMED:
        methods[commonest] = [f"the other {len(methods.pop(commonest))}"]
    first, *others = ((count, listed(names)) for count, names in methods.items())
    return "; ".join(["{} replications for {}".format(*first), *map(" for ".join, others)])


def _result(outcome: Outcome) -> Iterator[Block]:
    rows, reference = judged_harms(outcome), judge.reference_of(outcome)
    of_coverage = rows["measure"].isin(judge.OF_COVERAGE)
    parts = {"Estimates": rows[~of_coverage], "Coverage of the 95% intervals": rows[of_coverage]}
    if rows.empty:
        yield (
            "No method is judged: that takes estimates to set beside their true values, or beside "
            "those of a method that gets the complete data."
        )
        yield from _trouble(outcome)
        return
    estimates, coverage = parts.values()
    against = f"those of “{reference}”, which has no gaps" if reference else "the true values"
    yield from _answer(f"Do a method's estimates stay close to {against}?", estimates)
    against = "as often" if reference else f"{percent(NOMINAL_COVERAGE)} of the time, or nearly"
    yield from _answer(f"Do its intervals hold the true value {against}?", coverage)
    yield from _trouble(outcome)
    table = closeness_table("result", "What each verdict rests on", parts)
    blocks: list[Block] = [table, " ".join(_how_judged(outcome, rows))]
    if rows["method"].nunique() > _MOST_NAMED:
        blocks = [Section("grounds", table.caption, blocks, folded=True)]
    yield from blocks


def judged_harms(outcome: Outcome) -> pd.DataFrame:
    """The `harms` of all methods but the reference, for the parameters that have a margin."""
    reference = judge.reference_of(outcome)
    rows = judge.harms(outcome, method=[label for label in outcome.methods if label != reference])
    with_margin = rows["margin"].notna() & ~rows["measure"].isin(judge.OF_COVERAGE)
    rows = where(rows, parameter=rows.loc[with_margin, "parameter"])
    order = {label: place for place, label in enumerate(outcome.methods)}
    return rows.sort_values("method", key=lambda labels: labels.map(order), kind="stable")


def _by_verdict(rows: pd.DataFrame) -> dict[str, list[Grounds]]:
    """The conditions among one method's `harms`, under the words for their verdicts."""
    found: dict[str, list[Grounds]] = {word: [] for word in _ALL_WORDS}
    for grounds in judge.by_condition(rows):
        estimated = any(check.estimated for check in grounds.checks)
        found[_WORDS[grounds.verdict] if estimated else _NONE].append(grounds)
    return {word: conditions for word, conditions in found.items() if conditions}


def _answer(question: str, rows: pd.DataFrame) -> Iterator[Block]:
    """Under each verdict, the methods that have it, and in how many of their conditions."""
    found: dict[str, dict[tuple[int, int], list[str]]] = {word: {} for word in _ALL_WORDS}
    for method, part in rows.groupby("method", sort=False):
        for word, conditions in _by_verdict(part).items():
            counts = len(conditions), part[CONDITION].nunique()
            found[word].setdefault(counts, []).append(str(method))
    if len(rows):
        yield question
        yield Entries([Entry(word, _by_count(named)) for word, named in found.items() if named])


def _by_count(methods: Mapping[tuple[int, int], list[str]]) -> str:
    """Such as "SRI and IM in 4 of 4 conditions; TW in 1 of 4"."""
    if list(methods) == [(1, 1)]:
        return listed(methods[1, 1])
    ordered = sorted(methods.items(), reverse=True)
    first, *others = (f"{listed(names)} in {count} of {total}" for (count, total), names in ordered)
    return "; ".join([f"{first} conditions", *others])


def _trouble(outcome: Outcome) -> Iterator[Block]:
    yield _failures(outcome)
    yield from map(Notice, suspicions(outcome.results))


def _failures(outcome: Outcome) -> Block:
    totals = outcome.failures.groupby("method", sort=False)[["failed", "replications"]].sum()
    failing = totals[totals["failed"] > 0].itertuples()
    shares = [f"{method} in {failed:,} of {count:,}" for method, failed, count in failing]
    if not shares:
        return "No replication failed."
    return Notice(
        f"Some replications failed: {listed(shares)}. The measures rest on the others, which "
        "may be the easier ones. The section on failures gives the reasons."
    )


def _how_judged(outcome: Outcome, rows: pd.DataFrame) -> Iterator[str]:
    if reference := judge.reference_of(outcome):
        yield f"A shift is the mean difference from “{reference}” on the same data sets."
    yield f"The margins are: {'; '.join(_margins(outcome, rows))}."
    judged = set(rows["parameter"])
    if left := [outcome.label(name) for name in outcome.parameters("bias") if name not in judged]:
        named = "; ".join(left) if len(left) <= _MOST_OTHERS else f"{len(left)} other parameters"
        yield f"Not judged, for want of a margin: {named}."
    yield judge.HOW_JUDGED


def _margins(outcome: Outcome, rows: pd.DataFrame) -> Iterator[str]:
    """The margins that these `harms` have, in words."""
    kinds = set(rows["kind"])
    if given := outcome.study.report.margins:
        sizes = dict.fromkeys(f"{size:g}" for size in given.values())
        yield f"the study's own, {listed(sizes)}, for the estimates"
    if not given and kinds - {"variance"}:
        yield f"{percent(judge.SD_SHARE)} of the empirical SD for an estimate"
    if not given and "variance" in kinds:
        share, least = percent(judge.VARIANCE_SHARE), judge.LEAST_VARIANCE_MARGIN
        yield f"{share} of its size, but at least {least}, for a variance"
    if rows["measure"].isin(judge.OF_COVERAGE).any():
        yield f"a loss of {judge.COVERAGE_LOSS} for coverage"


def closeness_table(name: str, caption: str, groups: Mapping[str, pd.DataFrame]) -> Table:
    """Under each heading, each method's verdicts on those `harms`, and the values that decide."""
    rows = [
        Row([str(method)], cells, heading)
        for heading, harms in groups.items()
        for method, part in harms.groupby("method", sort=False)
        for cells in _verdict_rows(part)
    ]
    columns = ["Verdict", "Deciding value", "95% interval", "Margin", "Which value"]
    note = (
        "A method is close in a condition where all its values are inside their margins, and not "
        "close where one is beyond. It is close in the conditions that no row counts. The deciding "
        "value is the worst of its kind, relative to its margin."
    )
    return Table(name, caption, ["Method"], columns, rows, note)


def _verdict_rows(rows: pd.DataFrame) -> Iterator[list[Cell]]:
    verdicts, total = _by_verdict(rows), rows[CONDITION].nunique()
    for word, conditions in verdicts.items():
        grounds = all_of(conditions)
        check = grounds.decisive[0]
        badge = Badge(grounds.verdict, word + f" in {len(conditions)} of {total}" * (total > 1))
        if word == _NONE:
            yield [badge, None, None, None, None]
        elif grounds.verdict is not Verdict.HOLDS or len(verdicts) == 1:
            value = Number(check.value, check.digits)
            yield [badge, value, check.interval, check.margin, _about(grounds)]


def _about(grounds: Grounds) -> str:
    """Which value decides, and which other parameters are beyond their margins."""
    check = grounds.decisive[0]
    beyond = (each.parameter for each in grounds.checks if each.verdict is Verdict.FAILS)
    others = [parameter for parameter in dict.fromkeys(beyond) if parameter != check.parameter]
    parts = [check.quantity, check.condition, check.doubt]
    if len(others) > _MOST_OTHERS:
        parts.append(f"{len(others)} more parameters are beyond")
    elif others:
        parts.append(f"also beyond: {listed([f'“{other}”' for other in others])}")
    return "; ".join(filter(None, parts))
