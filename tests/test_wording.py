import ast
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

import itemgaps
from itemgaps.cli.main import app
from itemgaps.wording import option, speaking

PACKAGE = Path(itemgaps.__file__).parent
FLAGS = {
    flag
    for command in get_command(app).commands.values()
    for parameter in command.params
    for flag in (*parameter.opts, *parameter.secondary_opts)
    if flag.startswith("--")
}


@pytest.mark.parametrize(
    "interface, expected",
    [
        ("command line", ["--not-reached 6", "--no-priors", "--by"]),
        ("python", ["not_reached=6", "priors=False", "`by`"]),
        ("study file", ["`not_reached: 6`", "`priors: false`", "`by`"]),
    ],
)
def test_an_option_is_spelled_for_its_interface(interface, expected):
    with speaking(interface):
        assert [option("not_reached", 6), option("priors", False), option("by")] == expected


@given(st.text(st.characters(exclude_characters="\0")))
def test_a_hint_survives_the_shell(value):
    with speaking("command line"):
        assert shlex.split(option("omitted", value)) == ["--omitted", value]


def source_nodes():
    for file in PACKAGE.rglob("*.py"):
        if "cli" not in file.relative_to(PACKAGE).parts:
            yield from ((file.name, node) for node in ast.walk(ast.parse(file.read_bytes())))


def test_no_layer_below_the_command_line_spells_a_flag():
    for_snakemake = {"--cores", "--profile"}
    spelled = [
        (name, flag)
        for name, node in source_nodes()
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"--[a-z][a-z-]*", node.value)
        if flag in FLAGS - for_snakemake
    ]
    assert spelled == []


def test_every_option_in_a_message_exists():
    named = {
        f"--{node.args[0].value.replace('_', '-')}"
        for _, node in source_nodes()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "option"
        if isinstance(node.args[0], ast.Constant)
    }
    assert len(named) > 20
    assert named <= FLAGS
