"""The pins agree with pyproject.toml and with each other. `make pins` mends a failure here."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CONDA = PYPROJECT["tool"]["itemgaps"]["conda"]


def read_pins(path, pattern):
    """Versions by name. Every line must match `pattern`, which leaves no room for an address."""
    lines = [line for line in (ROOT / path).read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(pattern, line)] == []
    return dict(re.fullmatch(pattern, line).groups() for line in lines)


def pypi_pins(path="requirements.txt"):
    return read_pins(path, r"([\w.-]+)==([\w.]+)(?: ; [\w .'=!<>()]+)?")


def conda_pins(environment):
    return read_pins(f"envs/{environment}.linux-64.pin.txt", r"conda-forge::([\w.-]+)=([\w.]+)=\w+")


def conda_yaml(environment):
    content = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())
    assert content["channels"] == ["conda-forge"]
    return dict(spec.split("==") for spec in content["dependencies"])


@pytest.mark.parametrize(
    ("requirements", "path"),
    [
        (PYPROJECT["project"]["dependencies"], "requirements.txt"),
        (PYPROJECT["dependency-groups"]["dev"], "requirements.txt"),
        (PYPROJECT["dependency-groups"]["peers"], "benchmarks/requirements.txt"),
        (PYPROJECT["project"]["optional-dependencies"]["r"], "tests/requirements.txt"),
    ],
    ids=["project", "dev", "peers", "r"],
)
def test_every_requirement_is_pinned_within_its_range(requirements, path):
    pins = pypi_pins(path)
    for requirement in map(Requirement, requirements):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_envs_holds_the_declared_environments():
    assert {path.stem for path in ROOT.glob("envs/*.yaml")} == set(CONDA["environments"])


@pytest.mark.parametrize("environment", CONDA["environments"])
def test_a_conda_environment_has_the_versions_of_the_venv(environment):
    versions, venv = conda_yaml(environment), pypi_pins()
    oldest_python = PYPROJECT["project"]["requires-python"].removeprefix(">=")
    assert versions.pop("python").startswith(f"{oldest_python}.")
    names = CONDA["environments"][environment]
    assert versions == {
        CONDA["names"].get(name, name): venv[canonicalize_name(name)] for name in names
    }


@pytest.mark.parametrize("environment", CONDA["environments"])
def test_a_pin_file_holds_all_of_its_yaml(environment):
    """Snakemake installs the pin file alone, so anything else would be silently absent."""
    assert conda_yaml(environment).items() <= conda_pins(environment).items()
