import ast
import errno
import fcntl
import subprocess
import sys

import pytest

from itemgaps import InputError
from itemgaps.study.run.locks import claim_folder
from itemgaps.study.run.workflow import PACKAGE


def test_a_killed_holder_leaves_no_lock(tmp_path):
    code = (
        "import pathlib\nfrom itemgaps.study.run.locks import claim_folder\n"
        "lock = claim_folder(pathlib.Path())\ninput('!')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as holder:
        assert holder.stdout.read(1) == b"!"
        with pytest.raises(InputError, match="Another run is at work"):
            claim_folder(tmp_path)
        holder.kill()
    assert claim_folder(tmp_path).is_locked


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_holds_no_run_up(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    for lock in [claim_folder(tmp_path), claim_folder(tmp_path)]:
        assert not lock.is_locked
        lock.release()


def test_nothing_imports_a_module_that_windows_lacks():
    imported = set()
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "filelock" in imported
    assert not imported & {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios", "tty"}


COMPILING = """
import pathlib, sys
import numpy as np
from itemgaps.models.kernels.linalg import solve_lower
from itemgaps.study.run.locks import compile_in_turns
compile_in_turns(pathlib.Path("turn").absolute())
input("!")
solve_lower(np.eye(2), np.ones(2))
print("loaded" if solve_lower.stats.cache_hits else "compiled", "filelock" in sys.modules)
"""


@pytest.mark.slow
def test_one_job_compiles_a_kernel_and_later_ones_need_no_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def at_once(count):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", COMPILING]
        jobs = [subprocess.Popen(command, cwd=tmp_path, **pipes) for _ in range(count)]
        assert [job.stdout.read(1) for job in jobs] == ["!"] * count
        for job in jobs:
            print(file=job.stdin, flush=True)
        return [job.communicate()[0].split() for job in jobs]

    assert sorted(how for how, _ in at_once(2)) == ["compiled", "loaded"]
    assert at_once(1) == [["loaded", "False"]]
