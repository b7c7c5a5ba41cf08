import shutil
from pathlib import Path

import pytest
import yaml


class Toy:
    """A copy of the toy study, in a folder whose name the shell would trip over."""

    def __init__(self, parent):
        self.folder = parent / "my $tudy; it's (new)"
        shutil.copytree(Path(__file__).parent / "toy", self.folder)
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
