"""The page of advice on groups' means. It holds nothing about any one person."""

from itemgaps.advice.background import EXPLANATION, SHIFTED, Shift
from itemgaps.advice.charts import ranking_chart, shift_chart
from itemgaps.advice.groups_result import GroupAdvice
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.treatments import SMALL_GROUPS
from itemgaps.report.document import Block, Command, Entries, Entry, Notice, Section
from itemgaps.report.page import to_html
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.verdict import Badge, Verdict

_MOST_UNFOLDED = 12
_CAVEAT = (
    "The data cannot tell which treatment of omissions is true. Report a difference as firm only "
    "where it holds under all of them."
)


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
    blocks: list[Block] = [terms, advice.scale_note, *advice.design]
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
    rows = [
        Row([level], [*(Number(rank, 0) for rank in own), None], "Rank")
        for level, own in ranks.iterrows()
    ]
    rows += [
        Row([level], list(map(Number, [*own, errors.loc[level].iloc[0]])), "Mean")
        for level, own in means.iterrows()
    ]
    columns = [_heading(treatment) for treatment in means]
    return Table(name, "Ranks and means", ["Group"], [*columns, ("", "SE")], rows, SMALL_GROUPS)


def _heading(treatment: str) -> tuple[str, str]:
    kind, _, ratio = treatment.partition(" ")
    return ("Odds ratio", ratio) if ratio else ("", kind.capitalize())


def _background(shift: Shift) -> Section:
    shown, note = shift.shown, shift.legend
    columns = [
        ("", "Shifted?"),
        *(("Mean", method) for method in ("Dummy coding", "Joint conditioning")),
        *(("Shift", part) for part in ("Size", "SE")),
        ("", "Known members"),
    ]
    rows = [_row(subgroup) for subgroup in shown.to_dict("records")]
    table = Table("subgroups", "Subgroup means", ["Subgroup"], columns, rows, note)
    blocks: list[Block] = [*shift.missing, EXPLANATION, *shift.verdict.values()]
    blocks += [table, shift_chart(shown)] if rows else [note]
    blocks += map(Notice, shift.notes)
    return Section("background", "Missing background values", blocks)


def _row(subgroup: dict) -> Row:
    found = subgroup["detected"]
    badge = Badge(Verdict.FAILS, found.capitalize()) if found == SHIFTED else found
    numbers = (Number(subgroup[name]) for name in ("dummy", "joint", "shift", "se"))
    members = Number(subgroup["n"], 0)
    return Row([str(subgroup["level"])], [badge, *numbers, members], subgroup["title"])
