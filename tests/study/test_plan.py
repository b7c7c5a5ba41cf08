import hashlib
import importlib
import json
import shutil
import sys
from collections import Counter

import pytest

from itemgaps.study.importing import use_folder
from itemgaps.study.plan.sources import closure
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.launch import ROOT
from itemgaps.study.spec.load import load_study

EVERYTHING = {"generate": 1, "ampute": 1, "analyse": 2, "pool": 2, "aggregate": 1}
ONE_METHOD = {"analyse": 1, "pool": 1, "aggregate": 1}


def plan(path):
    return Plan(load_study(path))


def new_tasks(before, path):
    return Counter(task.stage for key, task in plan(path).tasks.items() if key not in before.tasks)


def streams(plan):
    return [
        task.arguments["method"].stream for task in plan.tasks.values() if task.stage == "analyse"
    ]


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"title": "Other", "batch_size": 3}, {}),
        ({"population": {"persons": 20, "chance": 0.4, "use": "coins:tosses"}}, {}),
        ({"replications": 9}, {"aggregate": 1}),
        ({"intervals": "normal"}, {"aggregate": 1}),
        ({"amputation": {"use": "coins:lose", "rate": 0.2}}, {"ampute": 1, **ONE_METHOD}),
        ({"model": {"formula": "y ~ (1|item)"}}, {"analyse": 2, "pool": 2, "aggregate": 1}),
        ({"population": {"use": "coins:tosses"}}, EVERYTHING),
        ({"seed": 4}, EVERYTHING),
    ],
)
def test_a_setting_renews_exactly_what_depends_on_it(toy, sections, expected):
    before = plan(toy.path)
    assert new_tasks(before, toy.change(**sections)) == expected


def test_code_renews_its_results_but_keeps_their_random_numbers(toy):
    before = plan(toy.path)
    toy.write("unrelated.py", "x = 1\n")
    assert new_tasks(before, toy.path) == {}
    toy.write("tuning.py", "CHANCE = 0.6\n")
    assert new_tasks(before, toy.path) == ONE_METHOD
    assert streams(plan(toy.path)) == streams(before)


def test_comments_docstrings_and_layout_renew_nothing(toy):
    before = plan(toy.path)
    code = (toy.folder / "guessing.py").read_text()
    code = code.replace("A method", "One").replace("0.0):", '0.0):\n    """See key.csv"""  # !')
    toy.write("guessing.py", code.replace("(0.05)", "(\n0.05,\n)"))
    toy.write("tuning.py", '"""New."""\n\n\nCHANCE = 0.5  # even\n"""Of a head."""')
    assert new_tasks(before, toy.path) == {}
    toy.write("guessing.py", code.replace("bad luck", "bad  luck"))
    assert new_tasks(before, toy.path) == ONE_METHOD


@pytest.mark.parametrize("module", ["guessing", "tuning"])
def test_the_studys_module_is_preferred_to_one_in_the_working_folder(
    toy, tmp_path, monkeypatch, module
):
    before = plan(toy.path)
    (tmp_path / f"{module}.py").write_text("CHANCE = 1\ndef guess(data, model, rng): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    use_folder(ROOT / "envs")
    assert importlib.import_module(module).CHANCE == 1
    assert new_tasks(before, toy.path) == {}
    assert sys.modules["guessing"].CHANCE == 0.5


def test_a_methods_own_analysis_renews_that_method_alone(toy):
    toy.write("own.py", "def f(data, model): return 1\n")
    before = plan(toy.add_method("own", analysis={"use": "own:f"}))
    toy.write("own.py", "def f(data, model): return 2\n")
    assert new_tasks(before, toy.path) == ONE_METHOD


def test_a_file_counts_by_its_content_and_not_its_place(toy, tmp_path):
    toy.write("keyed.py", "from pathlib import Path\ndef f(data, model, rng, *, key: Path): ...\n")
    toy.write("key.txt", "ABC")
    before = plan(toy.add_method("keyed", use="keyed:f", key="key.txt"))
    assert new_tasks(before, shutil.copytree(toy.folder, tmp_path / "moved") / "study.yaml") == {}
    toy.write("key.txt", "ABD")
    assert new_tasks(before, toy.path) == ONE_METHOD


@pytest.mark.parametrize(
    ("code", "options", "file"),
    [
        ("def f(data, model, rng, *, key): ...", {"key": "lib/key.csv"}, "lib/key.csv"),
        ("def f(data, model, rng, *, key: Path = Path('lib/key')): ...", {}, "lib/key"),
        ("def f(data, model, rng): open(HERE / 'lib' / 'key.csv')", {}, "lib/key.csv"),
        ("def f(data, model, rng): open(HERE / 'lib/key.dta')", {}, "lib/key.dta"),
        ("sys.path.append(str(HERE / 'lib'))\nfrom aside import f", {}, "lib/aside.py"),
    ],
)
def test_what_a_function_reads_without_saying_so_is_watched(toy, code, options, file):
    (toy.folder / "lib").mkdir()
    toy.write(file, "def f(data, model, rng): ...\n")
    toy.write(
        "sly.py", f"import sys\nfrom pathlib import Path\nHERE = Path(__file__).parent\n{code}"
    )
    before = plan(toy.add_method("sly", use="sly:f", **options))
    toy.write("lib/unrelated.csv", "1")
    assert new_tasks(before, toy.path) == {}
    toy.write(file, "def f(data, model, rng): return\n")
    assert new_tasks(before, toy.path) == ONE_METHOD


def test_imports_are_followed_into_functions_packages_and_the_lazy_names(toy):
    (toy.folder / "helpers").mkdir()
    toy.write("helpers/a.py", "from . import b\n")
    toy.write("helpers/b.py", "import itemgaps as ig\nig.rubin\n")
    toy.write(
        "main.py", "import numpy\nif TYPE_CHECKING:\n import coins\ndef f():\n import helpers.a\n"
    )
    load_study(toy.path)
    expected = {
        "main",
        "helpers.a",
        "helpers.b",
        "itemgaps",
        "itemgaps.inference",
        "itemgaps.inference.rubin",
    }
    assert closure("main", toy.folder) == expected


@pytest.mark.parametrize(
    ("paper", "expected"),
    [
        ("kadengye", {"generate": 5, "ampute": 18, "analyse": 5 + 18 * 7}),
        ("rutkowski", {"generate": 1, "ampute": 9, "calibrate": 1, "analyse": 10}),
    ],
)
def test_conditions_share_their_complete_data_and_calibration(paper, expected):
    tasks = plan(ROOT / "workflow" / "studies" / f"{paper}.yaml").tasks.values()
    assert Counter(t.stage for t in tasks if t.stage not in ("pool", "aggregate")) == expected
    modules = {module for task in tasks for module in task.modules}
    assert not [m for m in modules if m.startswith(("itemgaps.report", "itemgaps.catalog"))]


def test_a_method_with_its_own_batches_reads_those_that_overlap(toy):
    tasks = plan(toy.add_method("guess", use="guessing:guess", replications=7, batch_size=3)).tasks
    task = [task for task in tasks.values() if task.stage == "analyse"][-1]
    assert task.batches() == [(1, 3), (4, 6), (7, 7)]
    assert [stem.rpartition("/")[2] for stem in task.job(4, 6).inputs["ampute"]] == ["1-4", "5-8"]
    assert "guessing" in json.loads(task.spec(4, 6))["modules"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("background", "3fc1c17b43af"),
        ("booklet_designs", "070edd432a1a"),
        ("item_methods", "9cbbdb5f72e2"),
        ("kadengye", "efdd1f9c7112"),
        ("mnar", "c798ef0f3f1e"),
        ("rutkowski", "2480c8b73896"),
        ("sparse_logs", "60ac26a1f396"),
    ],
)
def test_the_random_streams_are_those_of_the_committed_reports(name, expected):
    """Renaming a function or an option, or moving an option's class, would change them."""
    found = sorted(set(streams(plan(ROOT / "workflow" / "studies" / f"{name}.yaml"))))
    assert hashlib.sha256("".join(found).encode()).hexdigest()[:12] == expected
