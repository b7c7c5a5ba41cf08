"""The page of advice on groups' means. It holds nothing about any one person."""

from itemgaps.advice.background import EXPLANATION, Shift
from itemgaps.advice.charts import ranking_chart, shift_chart
from itemgaps.advice.groups import GroupAdvice
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.treatments import SMALLEST_SHOWN
from itemgaps.report.document import Block, Command, Entries, Entry, Notice, Section
from itemgaps.report.page import to_html
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.verdict import Badge, Verdict

_MOST_UNFOLDED = 12
_CAVEAT = (
    "The data cannot tell which treatment of omissions is true. Report a difference as firm only "
    "where it holds under all of them."
)
_SMALL = f" Groups of fewer than {SMALLEST_SHOWN} persons are not shown."


def groups_page(advice: GroupAdvice) -> str:
    use = advice.recommendation
    blocks: list[Block] = [*use.blocks(), *(ranking.headline for ranking in advice.rankings)]
    if advice.rankings:
        blocks += [Notice(_CAVEAT), _omissions(advice)]
    if advice.shift:
        blocks.append(_background(advice.shift))
    blocks.append(Section("how", "How this was found", advice.notes))
    return to_html(Section("advice", use.title, blocks))


def _omissions(advice: GroupAdvice) -> Section:
    terms = Entries([Entry(term.capitalize(), text) for term, text in advice.terms.items()])
    blocks: list[Block] = [terms, advice.scale_note]
    blocks += [_ranking(ranking, f"ranking_{k}") for k, ranking in enumerate(advice.rankings, 1)]
    if advice.follow_up:
        blocks += ["To decide more, run:", Command(advice.follow_up)]
    return Section("omissions", "Omitted answers", blocks)


def _ranking(ranking: Ranking, name: str) -> Section:
    said: list[Block] = list(ranking.sentences())
    if rest := said[_MOST_UNFOLDED:]:
        said[_MOST_UNFOLDED:] = [Section(f"{name}_more", f"{len(rest)} more", rest, folded=True)]
    blocks = [*said, _ranks(ranking, name), ranking_chart(ranking, name)]
    return Section(name, f"The ranking by {ranking.title}", blocks)


def _ranks(ranking: Ranking, name: str) -> Table:
    ranks, means, errors = map(ranking.wide, ("rank", "estimate", "se"))
    rows = []
    for level in means.index:
        numbers = map(Number, [*means.loc[level], errors.loc[level].iloc[0]])
        rows.append(Row([level], [*(Number(rank, 0) for rank in ranks.loc[level]), *numbers]))
    columns = [(what, treatment) for what in ("Rank", "Mean") for treatment in means]
    note = f"SE is the standard error of the mean when omissions are skipped.{_SMALL}"
    return Table(name, "Ranks and means", ["Group"], [*columns, ("", "SE")], rows, note)


def _background(shift: Shift) -> Section:
    shown = shift.titled()[shift.table["n"] >= SMALLEST_SHOWN]
    note = shift.legend + _SMALL * (len(shown) < len(shift.table))
    columns = [
        ("", "Shifted?"),
        *(("Mean", method) for method in ("Dummy coding", "Joint conditioning")),
        *(("Shift", part) for part in ("Size", "SE")),
        ("Members", "With a known value"),
        ("Members", "With a missing value, estimated %"),
    ]
    rows = [_row(subgroup) for subgroup in shown.to_dict("records")]
    table = Table("subgroups", "Subgroup means", ["Subgroup"], columns, rows, note)
    blocks: list[Block] = [*shift.missing, EXPLANATION, *shift.verdict.values()]
    blocks += [table, shift_chart(shown)] if rows else [note]
    blocks += map(Notice, shift.notes)
    return Section("background", "Missing background values", blocks)


def _row(subgroup: dict) -> Row:
    badge = Badge(Verdict.FAILS, "Shifted") if subgroup["detected"] else "not detected"
    numbers = (Number(subgroup[name]) for name in ("dummy", "joint", "shift", "se"))
    counts = Number(subgroup["n"], 0), Number(100 * subgroup["missing_rate"], 1)
    return Row([str(subgroup["level"])], [badge, *numbers, *counts], subgroup["title"])
