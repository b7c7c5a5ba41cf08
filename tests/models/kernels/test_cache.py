"""The cache of compiled kernels, on a copy of the package that has two small models."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import itemgaps
from itemgaps.models.kernels import cache_folder

PACKAGE = Path(itemgaps.__file__).parent
HEAD = "from itemgaps.models.kernels.jit import kernel\n"
CALLEE = HEAD + "@kernel\ndef third(x):\n    return x[2] + x.copy()[0] + {}\n"
CALLER = (
    HEAD + "from itemgaps.models.inner.callee import third\n@kernel\ndef f(x):\n    return third(x)"
)
SCRIPT = """
import sys
import numpy as np
from itemgaps.models.outer.caller import f
try:
    print(f(np.arange(3)[:2]), "loaded" if f.stats.cache_hits else "compiled")
except IndexError:
    print("out of bounds")
assert ("numba.np.arrayobj" in sys.modules) != bool(f.stats.cache_hits), "only compiling needs it"
"""


@pytest.fixture
def call(tmp_path):
    """Call the outer kernel in a new process, past the end of a view but within its array."""
    models = tmp_path / "itemgaps" / "models"
    shutil.copytree(PACKAGE / "models" / "kernels", models / "kernels")
    (models.parent / "__init__.py").touch()
    for name, text in {"inner/callee.py": CALLEE.format(0), "outer/caller.py": CALLER}.items():
        (models / name).parent.mkdir()
        (models / name).write_text(text)

    def call(preexec_fn=None, **variables):
        places = {"NUMBA_CACHE_DIR": tmp_path / "cache", "TMPDIR": tmp_path, "PYTHONPATH": tmp_path}
        environment = os.environ | {"NUMBA_BOUNDSCHECK": "0"} | places | variables
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(
            command, cwd=tmp_path, env=environment, preexec_fn=preexec_fn, text=True
        ).strip()

    return call


def test_an_edit_to_a_callee_in_another_folder_takes_effect(call, tmp_path):
    assert [call(), call()] == ["2 compiled", "2 loaded"]
    (tmp_path / "itemgaps/models/inner/callee.py").write_text(CALLEE.format(5))
    assert call() == "7 compiled"


def test_every_kernel_lies_among_the_digested_sources():
    compiling = [path for path in PACKAGE.rglob("*.py") if "kernels.jit import" in path.read_text()]
    assert {path.relative_to(PACKAGE).parts[0] for path in compiling} == {"models"}


def test_bounds_checks_have_a_cache_of_their_own(call):
    assert [call(), call(NUMBA_BOUNDSCHECK="1"), call()] == [
        "2 compiled",
        "out of bounds",
        "2 loaded",
    ]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_or_truncated_file_heals(call, tmp_path, suffix):
    call()
    for share in (0, 0.5):
        for file in (tmp_path / "cache").rglob(f"*.{suffix}"):
            os.truncate(file, int(share * file.stat().st_size))
        assert call() == "2 compiled"
    assert call() == "2 loaded"


def test_a_full_disk_costs_only_the_cache(call):
    assert call(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))) == "2 compiled"
    assert [call(), call()] == ["2 compiled", "2 loaded"]


def test_a_read_only_cache_gives_way_to_a_private_one_that_lasts(call, tmp_path):
    (tmp_path / "cache").touch()  # not even root can write in a file
    assert [call(), call()] == ["2 compiled", "2 loaded"]
    [folder] = {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.nbi")}
    assert (tmp_path / folder).stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_temporary_folder_of_another_user_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    usual = cache_folder.cache_folder()
    os.chown(usual, 12345, 12345)
    assert cache_folder.cache_folder().stat().st_uid == 0


def test_only_the_first_run_says_that_it_compiles_and_both_draw_the_same(tmp_path):
    command = [Path(sys.executable).with_name("itemgaps"), "impute", "--method", "regression"]
    command += [PACKAGE / "example_data" / "example.csv", "--omitted", "9", "--not-reached", "6"]
    command += ["--formula", "score ~ female + (1|item)", "--imputations", "2", "--out"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    notices, files = [], []
    for out in tmp_path / "cold", tmp_path / "warm":
        done = subprocess.run([*command, out], env=environment, capture_output=True, check=True)
        notices.append(done.stderr.count(b"Compiling"))
        files.append([path.read_bytes() for path in sorted(out.glob("*.csv"))])
    assert notices == [1, 0]
    assert len(files[0]) >= 2 and files[0] == files[1]
