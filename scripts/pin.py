"""Regenerate every pin from pyproject.toml. `make pins` runs this; it needs micromamba.

conda-forge often trails PyPI, so conda chooses the versions of the libraries that the conda
environments name, and the pins of `.venv` follow it.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
HEADER = "# Written by `make pins` from pyproject.toml. Do not edit.\n"
CHANNEL = "conda-forge"
PLATFORM = "linux-64"
# Solve for a cluster node with an old C library and no GPU, whatever this machine has.
OLDEST_NODE = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_CUDA": ""}
# What `make` itself does not install, and the file of its pins.
FURTHER = {"benchmarks/requirements.txt": "--group=peers", "tests/requirements.txt": "--extra=r"}


def output_of(*command: str, **options) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=ROOT, **options)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}")
    return done.stdout


def solve_conda(specs: list[str]) -> dict[str, dict]:
    """Every package of an environment that meets `specs`, by name."""
    with tempfile.TemporaryDirectory() as folder:
        plan = output_of(
            *("micromamba", "create", "--dry-run", "--json", "--prefix", f"{folder}/env"),
            *("--override-channels", "--channel", CHANNEL, "--platform", PLATFORM, *specs),
            env=os.environ | OLDEST_NODE,
        )
    return {package["name"]: package for package in json.loads(plan)["actions"]["LINK"]}


def solve_pypi(python: str, parts: list[str], constraints: list[str]) -> list[str]:
    """`name==version` lines that hold on every platform, from this Python version on.

    `parts` are uv's flags for the groups and extras.
    """
    return output_of(
        *(sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--constraints", "-"),
        *parts,
        *("--universal", "--python-version", python, "--fork-strategy", "fewest"),
        *("--no-header", "--no-annotate", "--quiet"),
        input="\n".join(constraints),
        env=os.environ | {"RPY2_CFFI_MODE": "ABI"},  # or rpy2 tells its metadata only where R is
    ).splitlines()


def write(path: str, lines: list[str]) -> None:
    (ROOT / path).write_text(HEADER + "".join(f"{line}\n" for line in lines))


def write_environment(name: str, specs: list[str]) -> None:
    dependencies = [f"  - {spec}" for spec in specs]
    write(f"envs/{name}.yaml", ["channels:", f"  - {CHANNEL}", "dependencies:", *dependencies])
    packages = sorted(solve_conda(specs).items())
    write(
        f"envs/{name}.{PLATFORM}.pin.txt",
        [f"{CHANNEL}::{key}={package['version']}={package['build']}" for key, package in packages],
    )


def main() -> None:
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    conda = pyproject["tool"]["itemgaps"]["conda"]
    python = pyproject["project"]["requires-python"].removeprefix(">=")
    ranges = {r.name: r.specifier for r in map(Requirement, pyproject["project"]["dependencies"])}
    shared = sorted({name for names in conda["environments"].values() for name in names})
    conda_name = {name: conda["names"].get(name, name) for name in ["python", *shared]}

    newest = solve_conda([f"python={python}", *(f"{conda_name[n]}{ranges[n]}" for n in shared)])
    version = {name: newest[conda_name[name]]["version"] for name in conda_name}
    for environment, names in conda["environments"].items():
        specs = [f"{conda_name[name]}=={version[name]}" for name in ["python", *names]]
        write_environment(environment, specs)

    pins = solve_pypi(python, ["--group=dev"], [f"{name}=={version[name]}" for name in shared])
    write("requirements.txt", pins)
    for path, part in FURTHER.items():
        with_part = solve_pypi(python, ["--group=dev", part], pins)
        write(path, [line for line in with_part if line not in pins])


if __name__ == "__main__":
    main()
