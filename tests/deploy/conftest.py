import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run():
    """Run a command as from a shell with no environment activated, and return what it printed."""
    own_programs = str(Path(sys.executable).parent) if sys.prefix != sys.base_prefix else None

    def run(*command, cwd=None, **variables):
        path = os.pathsep.join(entry for entry in os.get_exec_path() if entry != own_programs)
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | {"PATH": path} | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def snakemake():
    """The start of a command that runs this checkout's workflow."""
    return [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
