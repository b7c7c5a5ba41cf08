"""The tables and the plot that `summarise` writes."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import refusal, run

import itemgaps

GROUPS = ["50% & more", r"\input{x}_$^", "=1+1"]


@pytest.fixture
def file(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"school": np.arange(240) // 12, "group": GROUPS * 80, "weight": rng.random(240)}
    draws = {f"PV{m}": rng.normal(500, 100, 240) for m in (1, 2, 3)}
    pd.DataFrame(columns | draws).to_csv(tmp_path / "pv.csv", index=False)
    return tmp_path / "pv.csv"


def test_a_folder_holds_the_last_runs_tables(file):
    out = file.parent / "tables"
    run("summarise", file, "--icc=school", "--out", out)
    assert (out / "variances_alternative.tex").exists()
    run("summarise", file, "--by=group", "--weights=weight", "--out", out)
    names = [
        f"{n}.{end}" for n in ("differences", "distribution", "means") for end in ("csv", "tex")
    ]
    assert sorted(path.name for path in out.iterdir()) == names
    means = itemgaps.summarise(file, by="group", weights="weight").means
    np.testing.assert_allclose(pd.read_csv(out / "means.csv")["se"], means["se"])
    assert f"{means['estimate'][0]:.1f} & {means['se'][0]:.1f}" in (out / "means.tex").read_text()


@pytest.mark.parametrize("name, read", [("all.csv", pd.read_csv), ("all.xlsx", pd.read_excel)])
def test_one_file_holds_both_results(file, name, read):
    both = itemgaps.summarise(file, by="group", out=file.parent / name)
    written = read(file.parent / name)
    for label, result in ("first", both), ("second", both.alternative):
        np.testing.assert_allclose(written["se"][written["result"] == label], result.tidy()["se"])


def test_no_input_and_no_other_table_is_overwritten(file):
    before = file.read_bytes()
    assert "pv.csv" in refusal("summarise", file, "--out", file)
    (other := file.parent / "scales.csv").write_text("item,scale\nQ1,A\n")
    assert "scales.csv" in refusal("summarise", file, "--out", file.parent)
    assert (file.read_bytes(), other.read_text()) == (before, "item,scale\nQ1,A\n")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_the_latex_compiles_whatever_the_groups_are_called(file):
    options = {"formula": "PV ~ group", "icc": "school", "percentiles": 5, "correlate": "weight"}
    itemgaps.summarise(file, by="group", out=file.parent / "all.tex", **options)
    preamble = r"\documentclass{article}\usepackage{booktabs,siunitx}"
    (file.parent / "main.tex").write_text(preamble + r"\begin{document}\input{all}\end{document}")
    command = ["pdflatex", "-halt-on-error", "main"]
    done = subprocess.run(command, cwd=file.parent, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_plot_shows_each_groups_interval(file):
    found = itemgaps.summarise(file, by="group", weights="", plot=file.parent / "groups.png")
    assert (file.parent / "groups.png").read_bytes().startswith(b"\x89PNG")
    bars = max((line.get_xdata() for line in found.plot().axes[0].lines), key=len)
    ends = np.reshape(bars, (-1, 3))[:, :2]  # a NaN parts one bar from the next
    np.testing.assert_allclose(ends, found.means[["lower", "upper"]])


def test_value_labels_name_the_groups_for_a_reader_and_codes_for_a_program(file):
    frame = pd.read_csv(file).assign(sex=[1, 2] * 120).drop(columns="weight")
    labels = {"sex": {1: "Girl", 2: "Boy"}}
    pyreadstat.write_sav(frame, file.with_suffix(".sav"), variable_value_labels=labels)
    found = itemgaps.summarise(file.with_suffix(".sav"), by="sex", out=file.with_suffix(".tex"))
    assert found.means["level"].tolist() == ["all", "1", "2"]
    assert "Boy & Girl" in file.with_suffix(".tex").read_text() and "Girl" in str(found)
    assert found.plot().axes[0].get_yticklabels()[1].get_text().split() == ["sex:", "Girl"]
