import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from itemgaps.cli.main import app

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def frame():
    """900 simulated persons in three booklets: items Q01.. are 0/1, and P01.. partial credit."""
    return pd.read_csv(FIXTURES / "irt.csv")


@pytest.fixture(scope="session")
def from_r():
    return json.loads((FIXTURES / "irt.json").read_text())


@pytest.fixture(scope="session")
def command():
    """Run `itemgaps` with these arguments."""
    return lambda *arguments: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False
    )


@pytest.fixture(scope="session")
def json_of(command):
    def run(*arguments):
        done = command(*arguments, "--json")
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    return run
