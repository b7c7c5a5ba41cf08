"""The comparison by which CI holds the committed tables to a fresh run."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/compare_tables.py"
TABLE = "cell,ours,verdict\nbias,0.950,pass\nsd,,pass\n"


@pytest.mark.parametrize(
    ("actual", "complaint"),
    [
        (TABLE.replace("0.950", "0.951"), None),
        (TABLE.replace("0.950", "0.9512"), "line 2, ours"),
        (TABLE.replace("0.950", ""), "line 2, ours"),
        (TABLE.replace(",,pass", ",,miss"), "line 3, verdict"),
        (TABLE + "mse,1,pass\n", "rows or columns differ"),
        (None, "is missing"),
    ],
)
def test_only_a_small_change_of_a_number_passes(tmp_path, actual, complaint):
    for name, text in {"expected": TABLE, "actual": actual}.items():
        (tmp_path / name).mkdir()
        if text:
            (tmp_path / name / "table.csv").write_text(text)
    command = [sys.executable, SCRIPT, "expected", "actual"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == (complaint is not None)
    assert (complaint or "") in done.stderr
