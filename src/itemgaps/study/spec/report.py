"""The section `report` of a study file: its labels, and the tables and figures that it chooses."""
# ruff: noqa: RUF012  (pydantic copies a default)

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import Field, field_validator

from itemgaps.errors import InputError
from itemgaps.inference.glossary import MEASURES
from itemgaps.study.spec.factors import level_text
from itemgaps.study.spec.schema import Level, Section, refuse_unknown, validate

METHOD, PARAMETER, MEASURE = "method", "parameter", "measure"
_OWN_TABLES = ("result", "steps", "missing_rates", "checks", "failures", "errors")
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,59}")


def _texts(given: Any) -> Any:
    """One value stands for a list of one, and a number for the label that it spells."""
    if isinstance(given, Level):
        given = [given]
    if isinstance(given, list):
        return [level_text(each) if isinstance(each, Level) else each for each in given]
    return given


class View(Section):
    """A part of the results."""

    title: str = ""
    """The caption."""
    parameters: list[str] = []
    """In this order; `*` stands for any text. By default, all that have a true value."""
    methods: list[str] = []
    """In this order. By default, all."""
    only: dict[str, list[str]] = {}
    """The levels to show, as `{factor: [levels]}`."""

    @field_validator(
        "parameters",
        "methods",
        "rows",
        "columns",
        "measures",
        "panels",
        mode="before",
        check_fields=False,
        json_schema_input_type=Level | list[Level],
    )
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return _texts(given)

    @field_validator("only", mode="before", json_schema_input_type=dict[str, Level | list[Level]])
    @classmethod
    def _as_lists(cls, given: Any) -> Any:
        return {k: _texts(v) for k, v in given.items()} if isinstance(given, dict) else given


class TableView(View):
    """A table. Nothing is averaged: what `rows` and `columns` leave out heads the rows."""

    measures: list[str] = Field(["truth", "bias", "relative_bias", "rmse"], min_length=1)
    rows: list[str] = []
    """Factors, `method`, `parameter` or `measure`, from the outermost in."""
    columns: list[str] = []
    """The same, from the top down. By default `measure`."""
    errors: bool = True
    """False leaves out the Monte Carlo errors."""


class FigureView(View):
    """A figure. Nothing is averaged: what `axis` and `panels` leave out gets panels too."""

    measure: str = "bias"
    axis: str = METHOD
    """A factor or `parameter`, with a line for each method; or `method`."""
    panels: list[str] = []
    """Factors or `parameter`. The last runs across."""


class Report(Section):
    """What the report shows beyond its usual parts. An edit here recomputes nothing."""

    labels: dict[str, str] = {}
    """What to call a parameter, a factor, a level or a variable."""
    margins: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    """How far a method may move these parameters and be close. Others are then not judged."""
    tables: dict[str, TableView] = {}
    """By the names of their files."""
    figures: dict[str, FigureView] = {}
    """The same. One that has the name of a usual figure replaces it."""

    def views(self) -> Iterator[tuple[str, TableView | FigureView]]:
        """Each with its place in the study file."""
        yield from ((f"report.tables.{name}", view) for name, view in self.tables.items())
        yield from ((f"report.figures.{name}", view) for name, view in self.figures.items())


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """The parameters that a name stands for. Their brackets are no wildcards."""
    if pattern in names:
        return [pattern]
    expression = re.compile(".*".join(map(re.escape, pattern.split("*"))))
    return [name for name in names if expression.fullmatch(name)]


def read_report(
    given: dict[str, Any], conditions: Collection[Mapping[str, str]], methods: Collection[str]
) -> Report:
    """Check all but the parameters' names, which only an analysis can tell."""
    sections = dict(given)
    if isinstance(labels := given.get("labels"), dict):
        sections["labels"] = {level_text(name): text for name, text in labels.items()}
    for key, kind in (("tables", TableView), ("figures", FigureView)):
        if key in given:
            sections[key] = _views(kind, given[key], f"report.{key}")
    report = validate(Report, sections, "report")
    for name in report.tables:
        if name in _OWN_TABLES or name.startswith("performance_"):
            raise InputError(f"report.tables: every report has its own {name!r}. Rename yours.")
    for where, view in report.views():
        _check_choice(view, conditions, methods, where)
        _check_layout(view, list(next(iter(conditions))), where)
    return report


Kind = TypeVar("Kind", bound=View)


def _views(kind: type[Kind], given: Any, where: str) -> dict[str, Kind]:
    if not isinstance(given, dict):
        raise InputError(
            f"{where} needs a name for each, as in {{main: {{parameters: [gender]}}}}."
        )
    for name in given:
        if not _NAME.fullmatch(str(name)):
            raise InputError(
                f"{where}: {name!r} names a file, so it takes small letters, digits, _ and -, "
                "and starts with a letter. Give the caption as its title."
            )
    return {name: validate(kind, view or {}, f"{where}.{name}") for name, view in given.items()}


def _check_choice(
    view: View, conditions: Collection[Mapping[str, str]], methods: Collection[str], where: str
) -> None:
    refuse_unknown("method", view.methods, methods, f"{where}.methods")
    refuse_unknown("factor", view.only, next(iter(conditions)), f"{where}.only")
    for factor, chosen in view.only.items():
        known = dict.fromkeys(levels[factor] for levels in conditions)
        refuse_unknown("level", chosen, known, f"{where}.only.{factor}")
    if not any(all(c[factor] in among for factor, among in view.only.items()) for c in conditions):
        raise InputError(f"{where}.only: no condition has these levels together.")


def _check_layout(view: TableView | FigureView, factors: list[str], where: str) -> None:
    if isinstance(view, TableView):
        refuse_unknown("measure", view.measures, MEASURES, f"{where}.measures")
        placed = [*view.rows, *view.columns]
        if MEASURE in view.rows and not view.columns:
            raise InputError(f"{where}.columns is missing: the measures are in the rows.")
        if {*view.columns} >= {*factors, METHOD, PARAMETER, MEASURE}:
            raise InputError(f"{where}.columns leaves nothing for the rows.")
        refuse_unknown("row or column", placed, [*factors, METHOD, PARAMETER, MEASURE], where)
    else:
        refuse_unknown("measure", [view.measure], MEASURES, f"{where}.measure")
        refuse_unknown("axis", [view.axis], [*factors, METHOD, PARAMETER], f"{where}.axis")
        refuse_unknown("panel", view.panels, [*factors, PARAMETER], f"{where}.panels")
        placed = [view.axis, *view.panels]
    for name in placed:
        if placed.count(name) > 1:
            raise InputError(f"{where} places {name} twice.")
