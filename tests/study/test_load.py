import json
from pathlib import Path

import jsonschema
import pytest

import itemgaps
from itemgaps import InputError
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run import trial
from itemgaps.study.run.launch import ROOT
from itemgaps.study.spec.json_schema import json_schema
from itemgaps.study.spec.load import load_study
from itemgaps.study.spec.steps import option_parameters as parameters
from itemgaps.study.spec.yaml_file import read_yaml, yaml_text

SHIPPED = sorted((ROOT / "workflow" / "studies").glob("*.yaml"))
BUILT_IN = {
    "population": {"use": "multilevel"},
    "amputation": {"use": "mcar", "rate": 0.2},
    "methods": {"DL": {"use": "direct_likelihood"}},
    "analysis": {"use": "mixed_model"},
    "model": {"formula": "score ~ gender + (1|person)"},
}


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"replication": 5}, ["'replication'", "Did you mean 'replications'"]),
        ({"replications": 0}, ["replications is 0", "greater than or equal to 1"]),
        ({"seed": True}, ["seed is True", "integer"]),
        ({"intervals": "z"}, ["intervals is 'z'", "'t' or 'normal'"]),
        ({"population": {"chance": 1}}, ["population.use is missing"]),
        ({"population": {"use": "booklets", "design": "timss"}}, ["no file", "timss2007"]),
        ({"methods": {}}, ["methods needs an entry"]),
        ({"methods": {"A": "item_mean"}}, ["methods.A should have keys", "{use: item_mean}"]),
        ({"methods": {"A": {"use": "item_mean", "amputed": "no"}}}, ["true or false"]),
        ({"methods": {"A": {"use": "item_maen"}}}, ["methods.A", "'item_mean'", "two_way"]),
        ({"methods": {"A": {"use": "item_mean", "m": 2}}}, ["option 'm'", "imputations"]),
        ({"methods": {"A": {"use": "absent:f"}}}, ["no absent.py beside"]),
        ({"methods": {"A": {"use": "guessing:gess"}}}, ["'gess'", "Did you mean 'guess'"]),
        ({"methods": {"A": {"use": "coins:proportion"}}}, ["takes (data, model, rng)"]),
        ({"amputation": {"use": "mcar"}}, ["amputation.rate is missing"]),
        ({"amputation": [{"use": "mcar", "rate": 15}]}, ["amputation.0.rate is 15", "as 0.15"]),
        ({"amputation": {"use": "mcar", "rate": "15%"}}, ["is '15%'", "as 0.15"]),
        ({"amputation": {"use": "mcar", "rate": "0.1"}}, ["amputation.rate is '0.1'"]),
        (
            {"analysis": {"use": "subgroups", "jk_zone": "z"}},
            ["analysis: ", "needs both `jk_zone`"],
        ),
        ({"model": {"formula": "score"}}, ["needs a response"]),
        ({"model": {"calibration": {"model": "4pl"}}}, ["model.calibration.model", "'3pl'"]),
        ({"factors": {"rate": [0.1]}}, ["factors.rate", "amputation.rate"]),
        ({"factors": {"a=b": {"c": {}}}}, ["'a=b' holds ="]),
        (
            {"factors": {"amputation.rate": [0.1], "kind": {"A": {"amputation": {"rate": 0.3}}}}},
            ["factors.kind replaces amputation", "amputation.rate", "Put kind first"],
        ),
        (
            {"factors": {"amputation.rate": [0.1], "kind": {"A": {"amputation.rate": 0.3}}}},
            ["undoes", "Set it in one of them"],
        ),
        (
            {
                **BUILT_IN,
                "methods": {"A": {"use": "guessing:guess"}, **BUILT_IN["methods"]},
                "model": {"formula": "score ~ sex + (1|item)"},
            },
            ["model.formula", "'sex'"],
        ),
        ({"factors": {"method": {"a": {}}}}, ["own column 'method'"]),
        ({"factors": {"amputation.rate": [0.1, 0.1]}}, ["all different"]),
        ({"factors": {"amputation.rate": [0.1, "x"]}}, ["is 'x'", "condition amputation.rate=x"]),
        ({"factors": {"amputation.rate": [0.1]}, "exclude": [{"amputation.rate": 1}]}, ["0.1"]),
        ({"factors": {f"population.x{k}": [1, 2, 3, 4] for k in range(9)}}, ["262,144 conditions"]),
        ({"replications": 10**6, "batch_size": 1}, ["jobs", "Raise batch_size"]),
        ({**BUILT_IN, "model": {"formula": "score ~ sex + (1|item)"}}, ["'sex'", "gender"]),
        ({**BUILT_IN, "model": {}}, ["model.formula is missing"]),
        ({**BUILT_IN, "amputation": {"use": "mar", "rate": 0.1, "covariate": "x"}}, ["'x'"]),
    ],
)
def test_a_mistake_is_named_before_any_job(toy, sections, words):
    with pytest.raises(InputError) as refusal:
        trial.check(Plan(load_study(toy.change(**sections))))
    assert [word for word in ["study.yaml", *words] if word not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed: 1\nseed: 2\n", "Line 2 .* 'seed' is given twice"),
        (b"a: &a {x: 1}\nb: {<<: *a, y: 2, y: 3}\n", "Line 2 .* 'y' is given twice"),
        (b"a: {1: x, true: y}\n", "duplicate key"),
        (b"a:\n\tb: 1\n", "Line 2 .* not tabs"),
        (b"title: Study: one\n", "quote any text that holds a colon"),
        (b"a: [b[1]]\n", "Quote a name that holds brackets"),
        (b"a: [1\n", "not valid YAML"),
        (b"", "should have keys"),
        (b"title: caf\xe9", "UTF-8"),
        (b"a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_what_is_no_study_is_refused(toy, content, message):
    toy.path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_study(toy.path)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (
            "[no, on, 010, 0x1F, 1:30, 2020-01-01]",
            ["no", "on", "010", "0x1F", "1:30", "2020-01-01"],
        ),
        (
            "[1e-3, .5e3, 10_000, '1', true, null, .inf]",
            [0.001, 500.0, 10000, "1", True, None, ".inf"],
        ),
        ("{use: mine:guess, none:, rates:[1]}", {"use": "mine:guess", "none": None, "rates": [1]}),
        ("[&a {b: 1}, &c {z: 0, <<: *a, b: 2}, {<<: *c}]", [{"b": 1}, *[{"b": 2, "z": 0}] * 2]),
        ("{z: '.5e3', a: 1e-5}", {"z": ".5e3", "a": 1e-5}),
    ],
)
def test_yaml_means_what_it_looks_like_and_is_written_so(tmp_path, text, meaning):
    for written in (text, yaml_text(meaning)):
        (tmp_path / "a.yaml").write_text(written)
        assert repr(read_yaml(tmp_path / "a.yaml")) == repr(meaning)


def test_a_group_of_options_is_checked_listed_and_digested_as_keywords_are(toy, monkeypatch):
    toy.write("plain.py", "def f(data, model, rng, *, draws: int = 3, size: float = 1.0): ...\n")
    toy.write(
        "grouped.py",
        "from dataclasses import dataclass\nfrom itemgaps.options import takes\n"
        "@dataclass\nclass Sizing:\n    size: float = 1.0\n"
        "@takes(sizing=Sizing)\ndef f(data, model, rng, *, draws: int = 3, sizing: Sizing): ...\n",
    )

    def seen(module):
        with pytest.raises(InputError, match=r"methods\.A\.size is 'big'"):
            load_study(toy.add_method("A", use=f"{module}:f", size="big"))
        study = load_study(toy.add_method("A", use=f"{module}:f", size=2, draws=3))
        [condition] = study.conditions
        call = Plan(study).analyse(condition, condition.methods["A"]).arguments["method"]
        for user in ("itemgaps.api.listing", "itemgaps.study.spec.json_schema"):
            monkeypatch.setattr(f"{user}.resolve_name", lambda home: call.function.func)
            monkeypatch.setattr(f"{user}.option_parameters", lambda _, f: parameters("method", f))
        return (
            call.settings,
            call.stream,
            itemgaps.list("item_mean").entries.options[0],
            json_schema(),
        )

    plain = seen("plain")
    assert (plain[0], plain[2]) == ({"size": 2.0}, "draws=3, size=1.0")
    assert seen("grouped") == plain


def test_a_broken_or_badly_named_module_is_explained(toy):
    toy.write("tuning.py", "CHANCE = 1 / 0\n")
    with pytest.raises(
        InputError, match=r"(?s)cannot be imported.*tuning.py.*line 1.*ZeroDivision"
    ):
        load_study(toy.path)
    toy.write("random.py", "def guess(data, model, rng): ...\n")
    with pytest.raises(InputError, match=r"random\.py has the name of an installed module"):
        load_study(toy.change(methods={"A": {"use": "random:guess"}}))


def test_factors_cross_in_order_and_exclusions_drop_conditions(toy):
    factors = {
        "gaps": {"none": {"amputation": None}, "some": None},
        "amputation.rate": [0.1, 0.2],
        "size": {10: {"population.persons": 10, "methods.guess.draws": 7}, 20: {}},
    }
    exclude = [{"gaps": "none", "amputation.rate": 0.2}, {"gaps": ["some"], "size": 20}]
    study = load_study(toy.change(factors=factors, exclude=exclude), replications=2)
    found = [
        (
            *c.levels.values(),
            [step.options["rate"] for step in c.amputation],
            c.population.options["persons"],
            c.methods["guess"].step.options["draws"],
        )
        for c in study.conditions
    ]
    assert found == [
        ("none", "0.1", "10", [], 10, 7),
        ("none", "0.1", "20", [], 20, 3),
        ("some", "0.1", "10", [0.1], 10, 7),
        ("some", "0.2", "10", [0.2], 10, 7),
    ]
    assert (study.replications, study.full_replications) == (2, 8)


def test_options_reach_a_job_as_their_annotations_say(toy):
    toy.write("table.csv", "x")
    toy.write(
        "typed.py",
        "from __future__ import annotations\n"
        "from pathlib import Path\nfrom typing import NamedTuple\n"
        "class Prior(NamedTuple):\n    mean: float\n    sd: float\n"
        "def f(data: Unknown, model, rng, plain=1, *, file: Path, prior: Prior,\n"
        "      by: dict[int, tuple[float, ...]]): ...\n",
    )
    options = {"file": "table.csv", "prior": {"mean": 0, "sd": 2}, "by": {1: [2]}, "plain": "x"}
    study = load_study(toy.add_method("typed", use="typed:f", **options))
    settings = study.conditions[0].methods["typed"].step.settings
    assert settings["file"] == toy.folder / "table.csv"
    assert (settings["prior"].sd, settings["by"], settings["plain"]) == (2.0, {1: (2.0,)}, "x")
    (toy.folder / "table.csv").unlink()
    with pytest.raises(InputError, match=r"methods\.typed\.file: there is no file"):
        load_study(toy.path)


@pytest.fixture(scope="module")
def editor():
    return jsonschema.Draft202012Validator(json.loads(json.dumps(json_schema())))


@pytest.mark.parametrize("path", [*SHIPPED, Path(__file__).parent / "toy" / "study.yaml"])
def test_every_study_passes_the_checks_and_the_editors_schema(editor, path):
    trial.check(Plan(load_study(path)))
    editor.validate(json.loads(json.dumps(read_yaml(path))))


@pytest.mark.parametrize(
    "entry", [{"use": "mcra"}, {"use": "mcar", "rate": 2}, {"use": "mcar", "p": 0}]
)
def test_the_editors_schema_knows_the_options(editor, entry):
    assert not editor.is_valid({"replications": 1, "amputation": entry})
