"""`--sdm conda` builds the pinned environments, and gives the numbers of this environment."""

import json
import platform
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("conda"), reason="conda is not on PATH"),
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="the pins are linux-64"
    ),
]


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conda")
    yield folder
    shutil.rmtree(folder)


def packages_in(environment):
    records = (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json"))
    return {"conda-forge::{name}={version}={build}".format(**record) for record in records}


@pytest.mark.parametrize(
    "study", [ROOT / "tests/deploy/short.yaml", "rutkowski"], ids=["own", "paper"]
)
def test_conda_gives_the_same_tables(run, snakemake, tmp_path, environments, study):
    command = [*snakemake, "--cores", "2", "--config", f"studies={study}", "replications=4"]
    conda = ["--sdm", "conda", "--conda-prefix", environments]
    run(*command, "--directory", tmp_path / "here")
    log = run(*command, "--directory", tmp_path / "conda", *conda)

    # Snakemake only warns of a pin file that it cannot install, and solves the YAML instead.
    assert "Failed to install conda environment from pin file" not in log
    assert log.count("Activating conda environment") >= log.count("Finished jobid") - 1 > 0
    built = [packages_in(path.parent) for path in environments.glob("*/conda-meta")]
    pinned = [set(path.read_text().splitlines()[1:]) for path in ROOT.glob("envs/*.pin.txt")]
    assert sorted(built, key=len) == sorted(pinned, key=len)
    reports = [tmp_path / name / "reports" for name in ("here", "conda")]
    run(sys.executable, ROOT / "scripts/compare_tables.py", *reports)
