"""Kernels check no index, so an error in one would read or write foreign memory unnoticed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import itemgaps

PACKAGE = Path(itemgaps.__file__).parent


@pytest.mark.slow
def test_every_kernel_stays_within_its_arrays(tmp_path):
    command = [sys.executable, Path(__file__).with_name("awkward_inputs.py")]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    run = json.loads(done.stdout)
    assert run["finished"].pop("fit_by_probes") == 2
    assert len(run["finished"]) == 4 and min(run["finished"].values()) >= 10, run["refused"]
    kernels = {
        ".".join([*path.relative_to(PACKAGE.parent).with_suffix("").parts, name])
        for path in PACKAGE.rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
    assert kernels and not kernels - set(run["compiled"])
