"""The package, installed by pip in a new environment, runs the whole workflow by itself."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def repository(run, tmp_path_factory):
    """A repository of the checkout as it is now, uncommitted changes included."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run(*git, "init", folder)
    run(*git, "--work-tree", ROOT, "add", "--all", cwd=folder)
    run(*git, "commit", "--no-verify", "--message", "Everything", cwd=folder)
    run(*git, "reset", "--hard", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(run, repository, tmp_path_factory):
    """A new environment with the wheel, and the pinned versions of only what that asks for."""
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", folder)
    pip = folder / "bin/pip"
    if subprocess.run([pip, "index", "versions", "hatchling"], capture_output=True).returncode:
        pytest.skip("pip reaches no package index")
    run(pip, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    run(pip, "install", "--constraint", ROOT / "requirements.txt", *folder.glob("*.whl"))
    yield folder
    run("chmod", "-R", "u+w", folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def package(environment):
    (folder,) = environment.glob("lib/*/site-packages/itemgaps")
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_pip_installs_the_same_files_from_git(run, repository, environment, package, tmp_path):
    source = f"git+{repository.as_uri()}"
    run(environment / "bin/pip", "install", "--no-deps", "--target", tmp_path, source)
    assert contents(tmp_path / "itemgaps") == contents(package)


def test_the_wheel_carries_the_workflow(repository, package):
    for folder in ["envs", "profiles", "workflow"]:
        assert contents(package / "_workflow" / folder) == contents(repository / folder)


def test_a_read_only_installation_reproduces_both_papers(run, environment, package, tmp_path):
    run("chmod", "-R", "a-w", package)
    # Root may write all the same, so the test also looks for any trace of writing.
    before = {path: path.stat().st_mtime_ns for path in [package, *package.rglob("*")]}
    command = [environment / "bin/itemgaps", "reproduce", "--out", "my run", "--replications", "2"]
    said = run(*command, cwd=tmp_path, XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert {path: path.stat().st_mtime_ns for path in before} == before

    reports = tmp_path / "my run/reports"
    assert str(reports / "index.html") in said
    assert "jobid" not in said
    assert (reports / "index.html").exists()
    for paper in ["kadengye", "rutkowski"]:
        ours = pd.read_csv(reports / f"reproduction/{paper}.csv")
        assert len(ours) == len(pd.read_csv(ROOT / f"workflow/published/{paper}.csv"))
        assert ours["ours"].notna().all()
