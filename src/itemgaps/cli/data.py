"""The commands for a user's own data: their help, and the options that are theirs alone."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import itemgaps
from itemgaps.cli.shared import data_command
from itemgaps.data.layout import Layout
from itemgaps.options import (
    Calibrating,
    Conditioning,
    Imputing,
    Measuring,
    Sampling,
    Shifting,
    Summarising,
    Weighting,
)

DataFile = Annotated[
    Path,
    Argument(metavar="FILE", help="CSV, TSV (or .gz), xlsx, Parquet, or of SPSS, R, Stata or SAS."),
]
Seed = Annotated[int, Option(min=0, help="The seed of the random draws.")]
Method = Annotated[
    str, Option(metavar="NAME", help="How gaps are handled; `itemgaps list` shows the methods.")
]


def _formula(text: str) -> Any:
    return Option("--formula", "-f", metavar="FORMULA", help=text)


def _columns(text: str) -> Any:
    return Option(metavar="COLUMNS", help=text)


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


def _folder(text: str) -> Any:
    return Option(metavar="DIR", help=text)


def example(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path(),
    name: Annotated[str, Option("--name", metavar="NAME", help="Which example.")] = "test",
) -> None:
    """Write the files of a simulated example.

    test: 600 students and 24 items, with 9 for omitted and 6 for not reached.

    questionnaire: 18 ratings from 1 to 5 on three scales, and an item table.

    countries: one test in four countries, with the same codes.

    exam: raw answers to 20 multiple-choice items, and a key with one mistake.

        itemgaps example
        itemgaps describe example.csv --omitted 9 --not-reached 6
    """
    from itemgaps.api.example import example_files

    itemgaps.example(folder, name)
    print(f"Wrote {' and '.join(str(folder / file) for file in example_files(name))}.")


@data_command(Layout)
def describe(
    data: DataFile,
    by: Annotated[list[str] | None, _columns("Groups of persons or of items.")] = None,
    plot: Annotated[Path | None, _file("Draw the gaps, as .png, .svg or .pdf.")] = None,
    out: Annotated[Path | None, _folder("Write all tables and the plot.")] = None,
) -> None:
    """Show who and what is missing.

    Omitted, not-reached and not-administered responses are counted apart, by item, person, group
    and booklet. For example:

        itemgaps describe example.csv --omitted 9 --not-reached 6 --by female --plot gaps.png
    """


@data_command(Imputing, Layout, progress="Fitting")
def fit(
    data: DataFile,
    formula: Annotated[str, _formula("As in lme4, with intercepts (1|id).")],
    se: Annotated[
        Literal["hessian", "conditional"],
        Option(help="From the full Hessian, or given the variances."),
    ] = "hessian",
    method: Method = "direct_likelihood",
    complete_case: Annotated[
        bool, Option("--complete-case", help="Leave out who lacks a covariate, as lme4 does.")
    ] = False,
    effects: Annotated[Path | None, _file("Write the person and item effects, with SEs.")] = None,
) -> None:
    """Fit an explanatory IRT model (a logistic mixed model).

    Gaps are skipped, unless --method imputes them; the fits are then pooled. Persons' missing
    covariates are drawn, and the complete-case fit is shown too. For a wide file,
    write `score` and `item` in the formula. For example:

        itemgaps fit example.csv --omitted 9 --not-reached 6 \\
            --formula 'score ~ female + ses + (1|student) + (1|school) + (1|item)'
    """


@data_command(Imputing, Weighting, Layout, progress="Imputing")
def impute(
    data: DataFile,
    out: Annotated[Path, _folder("A folder for imputed_1, ..., or a name such as done.csv.")],
    formula: Annotated[str | None, _formula("The imputation model, as in `fit`.")] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="By default multilevel, or item_response for ordered scores."),
    ] = None,
) -> None:
    """Fill the gaps in item scores, and write the completed files.

    They have the input's shape, ids, columns and coding. The items may be right and wrong, partial
    credit or ratings. The model takes the file's background variables, unless a formula names
    others. For example:

        itemgaps impute example.csv --omitted 9 --not-reached 6 --out imputed
        itemgaps impute questionnaire.csv --items Q1:Q18 --out imputed
    """


@data_command(Summarising, Sampling, Layout, progress="Summarising")
def summarise(
    data: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Plausible values, or imputed files or their folder."),
    ],
    values: Annotated[
        list[str] | None,
        _columns("The outcome: plausible values ('ASMMAT0*'), a column, score or total."),
    ] = None,
    by: Annotated[
        list[str] | None, _columns("Groups: female,books, or crossed 'country*female', or 'ses>0'.")
    ] = None,
    formula: Annotated[
        str | None, _formula("A regression, such as 'PV ~ ses' or 'PV ~ ses + (1|school)'.")
    ] = None,
    reverse: Annotated[list[str] | None, _columns("A scale's items to turn round.")] = None,
    out: Annotated[
        Path | None,
        _folder("A folder for the tables as CSV and LaTeX, or one .csv, .xlsx or .tex."),
    ] = None,
    plot: Annotated[Path | None, _file("Draw the groups' means, as .png, .svg or .pdf.")] = None,
    first_only: Annotated[
        bool, Option("--first-only", help="Take the sampling variance from the first draw alone.")
    ] = False,
) -> None:
    """Pool a report's statistics over plausible values or imputations.

    The outcome is the plausible values in a file from `pv`, and each person's mean score or each
    scale's total in the files from `impute`. The file's weights, replicates and schools are used
    unasked; an empty value, as in --weights '', turns one off. For example:

        itemgaps summarise pv.csv --by female,books --weights weight
        itemgaps summarise timss.sav --values 'ASMMAT0*' --by ITSEX \\
            --percentiles 5,50,95 --benchmarks 400,550 --icc IDSCHOOL --out tables
    """


@data_command(Calibrating, Measuring, Layout, progress="Calibrating")
def calibrate(
    data: DataFile,
    covariates: Annotated[
        list[str] | None, _columns("Regress ability on these, jointly with the items.")
    ] = None,
    anchors: Annotated[Path | None, _file("Items to hold fixed: columns item, a, b, c.")] = None,
    population: Annotated[
        str | None,
        Option(metavar="MEAN,SD", help="Fix it, to score a few from --anchors: 0,1 or anchors."),
    ] = None,
    free: Annotated[
        list[str] | None,
        Option(metavar="ITEM=GROUP", help="Give an item parameters of its own in a group."),
    ] = None,
    se: Annotated[bool, Option("--se/--no-se", help="Compute standard errors.")] = True,
    out: Annotated[Path | None, _file("Write the item parameters.")] = None,
    person_scores: Annotated[Path | None, _file("Write each person's EAP and WLE scores.")] = None,
    page: Annotated[Path | None, _file("Write an HTML page of each item's curve and gaps.")] = None,
) -> None:
    """Estimate item parameters and person scores, and check the items.

    The items are calibrated by marginal maximum likelihood, in any booklet design. The logit is
    a (theta - b), with no factor 1.7. For example:

        itemgaps calibrate example.csv --items 'Q*' --omitted 9 --not-reached 6 \\
            --model 2pl --weights weight --out items.csv
        itemgaps calibrate timss.sav --scale math='ME*' --scale science='SE*' \\
            --model mixed --group ITSEX --weights TOTWGT --propensity
    """


@data_command(Conditioning, Shifting, Calibrating, Layout, progress="Drawing")
def pv(
    data: DataFile,
    method: Annotated[
        str, Option(metavar="NAME", help="For missing background values: joint or dummy.")
    ] = "joint",
    draws: Annotated[int, Option("--draws", "-m", help="The number of plausible values.")] = 5,
    prefix: Annotated[str, Option(metavar="TEXT", help="The start of their names.")] = "PV",
    metric: Annotated[
        str | None, Option(metavar="MEAN,SD", help="A reporting scale, such as 500,100.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, _file("Write the persons with their plausible values.")] = None,
) -> None:
    """Draw plausible values, conditioned on everything usable in the file.

    That is all variables, the schools and the rates of gaps. Missing background values are drawn
    too, and written beside the plausible values, where `itemgaps summarise` finds them:

        itemgaps pv example.csv --items 'Q*' --omitted 9 --not-reached 6 \\
            --background female,books,ses --weights weight --out pv.csv
    """


@data_command(Shifting, Conditioning, Calibrating, Sampling, Layout, progress="Working")
def advise(
    data: DataFile,
    formula: Annotated[str | None, _formula("The mixed model to judge the methods for.")] = None,
    by: Annotated[list[str] | None, _columns("The groups to compare, such as country.")] = None,
    out: Annotated[Path | None, _folder("The folder for the page and the study file.")] = None,
    replications: Annotated[
        int | None, Option(help="The most simulations, or draws. By default, the size decides.")
    ] = None,
    methods: Annotated[
        str | None, Option(metavar="NAMES", help="The methods to judge, with commas.")
    ] = None,
    cores: Annotated[int | None, Option(min=1, help="By default, all.")] = None,
    seed: Seed = 0,
) -> None:
    """Find out which way of handling the gaps to use, and what depends on it.

    With --formula it simulates your own design from the fitted model, and judges each method for
    item scores. On ratings it does so without a formula, for the scales' totals, alphas and
    correlations. With --by it shows how the groups' means and ranks depend on omitted answers and
    on missing background values. For example:

        itemgaps advise example.csv --omitted 9 --not-reached 6 --out advice \\
            --formula 'score ~ female + ses + (1|student) + (1|school) + (1|item)'
        itemgaps advise questionnaire.csv --item-table questionnaire_items.csv --out advice
        itemgaps advise countries.csv --omitted 9 --not-reached 6 --by country --weights weight
    """
