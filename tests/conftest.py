import importlib
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from itemgaps.study.run.fork import Fork
from itemgaps.study.run.workers import WORKERS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants of the modules imported so far, which vary with the worker.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data sets with R's results, which are not part of the project."""
    folder = os.environ.get("ITEMGAPS_REFERENCE_DATA")
    if not folder:
        pytest.skip("ITEMGAPS_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """A browser tab. A console error, a failed request or one to a network fails the test."""
    page = browser.new_page()
    trouble = []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("requestfailed", lambda request: trouble.append(request.url))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    yield page
    page.close()
    assert trouble == []


@pytest.fixture
def forking(monkeypatch):
    """Snakemake and its workers start as forks, as they do for the command, with all imported."""
    for module in ("snakemake.cli", "itemgaps.report.jobs", "itemgaps.study.stages.aggregate"):
        importlib.import_module(module)
    monkeypatch.setattr(Fork, "allowed", sys.platform == "linux")
    yield
    WORKERS.close()


class Toy:
    """A copy of the toy study, in a folder whose name the shell would trip over."""

    def __init__(self, parent):
        self.folder = parent / "my $tudy; it's (new)"
        shutil.copytree(Path(__file__).parent / "study" / "toy", self.folder)
        self.path = self.folder / "study.yaml"

    def change(self, **sections):
        """Replace sections of the study file."""
        settings = yaml.safe_load(self.path.read_text()) | sections
        self.path.write_text(yaml.safe_dump(settings, sort_keys=False))
        return self.path

    def add_method(self, label, **entry):
        methods = yaml.safe_load(self.path.read_text())["methods"]
        return self.change(methods=methods | {label: entry})

    def write(self, name, text):
        (self.folder / name).write_text(text)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)
