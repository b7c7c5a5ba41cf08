"""The findings of the further studies, from short runs and from altered results."""

import pytest
from page_checks import check_page, code_words
from report_tools import WORKFLOW, as_if_long, short_run, typeset, with_values

from itemgaps.report.claim import Claim
from itemgaps.report.document import Section
from itemgaps.report.latex import table_to_latex
from itemgaps.report.verdict import Verdict
from itemgaps.reproduction.extensions import (
    background,
    booklet_designs,
    item_methods,
    item_parameters,
    mnar,
    omissions,
    plausible_values,
    rating_scales,
    sparse_logs,
)
from itemgaps.reproduction.front_page import PAPERS
from itemgaps.reproduction.jobs import FINDINGS, study_page

NAMES = sorted({path.stem for path in WORKFLOW.glob("studies/*.yaml")} - set(PAPERS))


@pytest.mark.parametrize("name", NAMES)
def test_a_short_run_has_its_figure_and_no_verdict(name, tmp_path):
    blocks = list(FINDINGS[name](short_run(name)))
    findings = Section("findings", "Findings", blocks)
    assert {block.verdict for block in blocks if isinstance(block, Claim)} == {Verdict.UNDECIDED}
    assert [chart.name for chart in findings.charts()] == ["finding"]
    typeset([".", *map(table_to_latex, findings.tables())], tmp_path)


@pytest.mark.parametrize(
    ("name", "claim", "measure", "method", "holds", "fails"),
    [
        ("item_methods", item_methods.variances_match, "median", "MLI", 0.029, -0.031),
        ("item_methods", item_methods.coverage_matches, "coverage", "MLI", -0.02, -0.021),
        ("mnar", lambda o: mnar.direct_likelihood_fails(o, "score"), "shift", "DL", 0.5, 0.0),
        ("sparse_logs", lambda o: sparse_logs.recovers(o, "DL", "90"), "shift", "DL", 0.0, 0.5),
        (
            "item_parameters",
            lambda o: item_parameters.looks_harder(o, "Wrong"),
            "shift",
            "Wrong",
            0.051,
            0.049,
        ),
        ("omissions", omissions.models_repair, "shift", "Rates", 0.019, -0.021),
        ("rating_scales", rating_scales.item_means_deflate, "shift", "Item mean", -0.011, -0.009),
        ("rating_scales", rating_scales.totals_stay, "shift", "Deletion", 0.019, 0.021),
        ("plausible_values", plausible_values.unbiased, "bias", "default", 0.019, -0.021),
        ("plausible_values", plausible_values.covers_enough, "coverage", "default", 0.93, 0.929),
        ("plausible_values", plausible_values.covers_no_more, "coverage", "default", 0.97, 0.971),
        (
            "background",
            lambda o: background.removes_shift(o, "", "bv2", 0.01),
            "shift",
            "joint",
            0.009,
            -0.011,
        ),
        (
            "booklet_designs",
            booklet_designs.unbiased,
            "bias",
            "conditioning",
            0.01,
            0.03,
        ),
    ],
)
def test_finding_flips_with_the_results(name, claim, measure, method, holds, fails):
    level = with_values(as_if_long(short_run(name)), 0.2, measure="sd")
    level = with_values(level, 0.0, measure=(measure, "coverage_shift"))
    verdicts = [
        claim(with_values(level, v, measure=measure, method=method)).verdict for v in (holds, fails)
    ]
    assert verdicts == [Verdict.HOLDS, Verdict.FAILS]


def test_subgroup_means_vary_as_much_as_their_standard_errors_say():
    """An SD from 150 replications has an error of 6%. With a calibration the ratio is 2."""
    outcome = short_run("booklet_designs", 150)
    means = ["mean[bv1=low]", "mean[bv3=high]"]
    se, sd = (outcome.measure(m, parameter=means)["value"].mean() for m in ("mean_se", "sd"))
    assert se / sd == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", [*NAMES, *PAPERS])
def test_a_studys_page_can_be_read_and_holds_no_code(name, tab, tmp_path):
    outcome = short_run(name)
    outcome.results.write(tmp_path / "results")
    files = {"path": str(outcome.study.path), "results": str(tmp_path / "results")}
    study_page(files | {"seed": None, "replications": 2, "versions": {"numpy": "2.0"}}, tmp_path)
    (tmp_path / "index.html").touch()
    tab.goto((tmp_path / "studies" / name / "index.html").as_uri())
    check_page(tab)
    assert code_words(tab) == []
    assert "numpy 2.0" in tab.locator("#design").inner_text()
