"""Functions written in R, with real R."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps import InputError
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.r.session import R
from itemgaps.study.run.launch import ROOT
from itemgaps.study.spec.load import load_study

pytestmark = pytest.mark.skipif(
    not (shutil.which("R") and find_spec("rpy2")), reason="R is not on the PATH, or rpy2 is absent"
)

GUESS = """source("R/chance.R")
# Toss a coin for each gap.
guess <- function(data, model, draws = 3) {
  lapply(seq_len(draws), function(draw) replace(data, is.na(data), toss(sum(is.na(data)))))
}
share <- function(data, model) {
  scores <- na.omit(unlist(data[model$items]))
  p <- mean(scores)
  data.frame(parameter = c("p", "n"), estimate = c(p, length(scores)),
             se = c(sqrt(p * (1 - p) / length(scores)), NA))
}
calls <- 0
# Who am I?
process <- function(data, model) {
  print("from R")
  found <- c(id = Sys.getpid(), u = runif(1), calls = calls <<- calls + 1,
             untouched = getOption("digits") == 7 && !"package:splines" %in% search())
  options(digits = 3)
  library(splines)
  found
}
"""


@pytest.fixture
def toy(toy, forking):
    (toy.folder / "R").mkdir()
    toy.write("mine.R", GUESS)
    toy.write("R/chance.R", 'source(file.path("R", "deep.R"))\ntoss <- \\(n) rbinom(n, 1, CHANCE)')
    toy.write("R/deep.R", "CHANCE <- 0.5")
    toy.add_method("R", use="mine.R:guess")
    return toy


def replay_of(toy, body, **entry):
    """The first replication of a method with this body."""
    toy.write("f.R", f"f <- function(data, model, ...) {{\n{body}\n}}")
    return itemgaps.replay(toy.add_method("f", use="f.R:f", **entry), "f")


def keys(toy):
    return set(Plan(load_study(toy.path)).tasks)


def test_jobs_share_one_r_but_no_objects_and_have_the_numbers_of_a_replay(toy):
    methods = {"R": {"use": "mine.R:process", "batch_size": 5}}
    toy.change(methods=methods, batch_size=8)
    run = itemgaps.run(toy.path, cores=1)
    found = run.estimates().pivot(index="replication", columns="parameter", values="estimate")
    assert found.id.nunique() == 1
    assert found.calls.tolist() == [1, 2, 3, 4, 5, 1, 2, 3]
    assert found.untouched.tolist() == [1, 0, 0, 0, 0, 1, 0, 0]
    logs = sorted(toy.folder.glob("logs/*/analyse/*/*.log"))
    assert [log.read_text().count("from R") for log in logs] == [5, 3]
    assert found.u.is_unique
    assert itemgaps.replay(toy.path, "R", 7).pooled.estimate[1] == found.u[7]
    assert itemgaps.replay(toy.path, "R", 7, seed=4).pooled.estimate[1] != found.u[7]
    assert "Who am I" in run.report.read_text()
    assert re.search(r"snakemake [\d.]+, R \d", run.report.read_text())


def test_a_sink_that_a_job_left_open_does_not_silence_the_next(toy):
    toy.write("quiet.R", 'f <- function(data, model) {cat("heard"); sink(nullfile()); list(data)}')
    toy.change(methods={"R": {"use": "quiet.R:f"}}, replications=2, batch_size=1)
    itemgaps.run(toy.path, cores=1, snakemake=["--until", "aggregate"])
    assert [log.read_text() for log in toy.folder.glob("logs/*/analyse/*/*.log")] == ["heard"] * 2


def test_r_reads_the_estimates_in_their_types(toy):
    toy.change(methods={"some": {"use": "guessing:guess", "failing": 0.5}}, batch_size=8)
    itemgaps.run(toy.path, estimates=toy.folder / "all.csv", snakemake=["--until", "aggregate"])
    code = 'x <- read.csv("all.csv"); cat(sapply(x, class), anyNA(x$estimate[x$converged]))'
    said = subprocess.check_output(["Rscript", "-e", code], cwd=toy.folder, text=True)
    assert said.split() == [
        "character",
        "integer",
        "character",
        *["numeric"] * 4,
        "logical",
        "FALSE",
    ]


def test_an_analysis_in_r_agrees_with_the_same_in_python(toy):
    in_python = itemgaps.replay(toy.path, "R", 2)
    assert in_python.draws.query("parameter == 'p'").estimate.nunique() > 1
    in_r = itemgaps.replay(toy.change(analysis={"use": "mine.R:share"}), "R", 2)
    pd.testing.assert_frame_equal(in_r.draws, in_python.draws)


def test_an_edit_to_any_sourced_file_counts_and_a_comment_does_not(toy):
    before = keys(toy)
    itemgaps.replay(toy.path, "R")
    toy.write("R/deep.R", "# it's even\n\n  CHANCE<- 0.5  # \"\n")
    toy.write("R/other.R", "CHANCE <- 0")
    assert keys(toy) == before
    toy.write("R/deep.R", "CHANCE <- 1")
    assert len(keys(toy) - before) == 3
    replay = itemgaps.replay(toy.path, "R")
    assert replay.pooled.estimate[0] == pytest.approx(np.mean(replay.data.score != 0))


@pytest.mark.parametrize(
    ("old", "new"),
    [('"#a"', '"#b"'), ("r'(\"')#a)'", "r'(\"')#b)'"), ("x <- 1", "x < -1"), ("1\n-1", "1 -1")],
)
def test_what_only_looks_like_a_comment_or_layout_counts(toy, old, new):
    toy.write("R/deep.R", old)
    before = keys(toy)
    toy.write("R/deep.R", new)
    assert keys(toy) != before


def test_another_version_of_a_package_renews_its_users(toy, monkeypatch):
    package = toy.folder / "library" / "tiny"
    package.mkdir(parents=True)
    toy.write("R/deep.R", "library(tiny)")
    monkeypatch.setenv("R_LIBS", str(package.parent))
    R.close()
    found = []
    for version in ("1.0", "1.1"):
        (package / "DESCRIPTION").write_text(f"Package: tiny\nVersion: {version}\n")
        found.append(keys(toy))
    R.close()
    assert len(found[1] - found[0]) == 3


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("library(absent)", "lacks a package.*absent"),
        ("require(absent)", "lacks a package.*absent"),
        ("f <- function() try(absent::g())", "lacks a package.*absent"),
        ("CHANCE <- (", "mine.R cannot be loaded.*deep.R"),
        ('source("gone.R")', "cannot be loaded.*gone.R"),
        ('source(paste0("R/", "sly", ".R"))', "sly.R is sourced by a computed name"),
        ("quit(status = 3)", "R ended with the status 3"),
    ],
)
def test_what_cannot_load_stops_the_run_before_any_job(toy, code, message):
    toy.write("R/deep.R", code)
    toy.write("R/sly.R", "")
    with pytest.raises(InputError, match=f"(?s){message}"):
        itemgaps.run(toy.path)
    assert not (toy.folder / "results").exists()


def test_a_package_that_is_missed_in_a_job_stops_the_run_and_stores_nothing(toy):
    toy.write("R/chance.R", "toss <- function(n) library(absent)")
    toy.change(methods={"R": {"use": "mine.R:guess"}}, batch_size=8)
    with pytest.raises(InputError, match=r"R lacks a package.*absent"):
        itemgaps.run(toy.path, cores=1)
    assert not list(toy.folder.glob("results/*/analyse/*/*.records"))


def test_without_r_the_run_says_so(toy, monkeypatch):
    R.close()
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.delenv("R_HOME", raising=False)
    with pytest.raises(InputError, match="needs R, and it is not on the PATH"):
        itemgaps.run(toy.path)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"use": "mine.R:gues"}, "Did you mean 'guess'"),
        ({"use": "mine.R:guess", "draw": 2}, "Did you mean 'draws'"),
        ({"use": "mine.R:toss"}, r"must take \(data, model\)"),
        ({"use": "yours.R:guess"}, "There is no yours.R"),
    ],
)
def test_a_wrong_name_is_refused(toy, entry, message):
    with pytest.raises(InputError, match=message):
        itemgaps.run(toy.add_method("R", **entry), dry_run=True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('inner <- function() stop("no luck"); inner()', "no luck(?s:.*)inner"),
        ("replace(data, is.na(data), 0.5)", "whole numbers"),
        ("replace(data, is.na(data), -1)", "Scores run from 0"),
        ("replace(data, is.na(data), 2)", "has the score 2"),
        ("data[c(1, 1, 2), ]", "holds a person twice"),
        ("data.frame(data[order(data$X1), ], row.names = NULL)", "lost the persons' ids"),
        ("data$X1", "This is a.*integer"),
        ('data.frame(parameter = "p", estimate = 1, SE = 1)', "These have parameter, estimate, SE"),
    ],
)
def test_an_error_or_a_doubtful_result_is_a_failed_replication(toy, body, message):
    assert re.search(message, replay_of(toy, body).traceback)


def test_persons_are_known_by_their_row_names(toy):
    toy.write(
        "seen.py",
        "from itemgaps import Estimates\ndef f(data, model):\n"
        "    ids, own = data.persons['person'].codes, data.persons\n"
        "    found = [ids @ data.sum_scores(), ids @ own['total'], ids @ own['odd'], len(ids)]\n"
        "    return Estimates(list('abcd'), found, found)",
    )
    body = """data$total <- rowSums(data[model$items])
        data$odd <- factor(data$odd); data$X2 <- factor(data$X2); na.omit(data[20:1, ])"""
    replay = replay_of(toy, body, analysis={"use": "seen:f"})
    whole = np.flatnonzero(replay.data.count_scores() == 5)
    total = whole @ replay.data.sum_scores()[whole]
    assert replay.pooled.estimate.tolist() == [total, total, whole @ (whole % 2), len(whole)]
    assert len(whole) < 20


def test_options_and_the_model_arrive_in_rs_own_types(toy):
    body = """stopifnot(
        identical(list(...), list(a = c(1, 2.5), b = list(c = TRUE, d = "é"), e = NULL)),
        identical(model$item_ids, as.character(1:5)), identical(model$background, "odd"),
        identical(model$omitted, is.na(data[model$items])), !model$not_reached,
        identical(all.vars(model$formula), c("score", "odd", "item")),
        identical(names(model$responses), c("score", "person", "odd", "item")),
        is.factor(model$responses$item), identical(names(model$parameters), c("a", "b", "c")))
    data.frame(parameter = "p", estimate = 1, df = 7, se = 1, converged = FALSE)"""
    toy.change(model={"formula": "score ~ odd + (1|item)", "calibration": {"model": "rasch"}})
    replay = replay_of(toy, body, a=[1, 2.5], b={"c": True, "d": "é"}, e=None)
    assert replay.traceback == ""
    assert (replay.pooled.df[0], replay.draws.converged[0]) == (7, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_file_is_read_whole_in_any_encoding_and_locale(toy, monkeypatch, encoding):
    monkeypatch.setenv("LC_ALL", "C")
    R.close()
    code = 'n <- 0\n# café\nn <- nchar("é")\nf <- function(data, model) c(n = n)\n'
    (toy.folder / "f.R").write_text(code, encoding, newline="\r\n")
    found = itemgaps.replay(toy.add_method("f", use="f.R:f"), "f").pooled
    R.close()
    assert found.estimate.tolist() == [1]


def test_two_files_keep_their_own_objects_of_one_name(toy):
    toy.write("other.R", "CHANCE <- 7\nf <- function(data, model) c(p = mean(data$X1), k = CHANCE)")
    replay = itemgaps.replay(toy.change(analysis={"use": "other.R:f"}), "R")
    assert replay.traceback == ""
    assert replay.pooled.estimate[1] == 7


def test_the_manuals_mirt_agrees_with_the_built_in_estimator_and_mice_is_pooled(tmp_path):
    blocks = dict(re.findall(r"(?s)```(r|yaml)\n(.*?)```", (ROOT / "docs" / "r.md").read_text()))
    (tmp_path / "mine.R").write_text(blocks["r"])
    (tmp_path / "study.yaml").write_text(blocks["yaml"])
    ours, mirt, mice = (
        itemgaps.replay(tmp_path / "study.yaml", method) for method in ("itemgaps", "mirt", "mice")
    )
    expected = ours.pooled.set_index("parameter")
    found = mirt.pooled.set_index("parameter").loc[expected.index]
    # mirt stops once no parameter moves by 1e-4 in a cycle of EM.
    np.testing.assert_allclose(found[["estimate", "se"]], expected[["estimate", "se"]], atol=0.005)
    assert mice.draws.query("parameter == 'b[1]'").estimate.nunique() == 5
