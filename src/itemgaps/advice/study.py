"""The study that `advise` runs in a scratch folder, and the files that it then leaves."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from itemgaps.errors import InputError
from itemgaps.files.outputs import Outputs
from itemgaps.own_data.scores import DIRECT
from itemgaps.report.files import write_file
from itemgaps.study.spec.yaml_file import yaml_text
from itemgaps.wording import option

STUDY, DESIGN, PAGE = "study.yaml", "advice_design.parquet", "advice.html"
REFERENCE = "complete_data"
FACTOR, IGNORABLE = "odds_ratio", "1"
_RESPONSES_A_JOB = 2_000_000
_OVERHEAD = 3000  # a replication's, in responses


@dataclass(frozen=True)
class AdviceStudy:
    """A study on the design in `folder`, whose `steps` are its population, model and analysis.

    It is published in `out`. `costs` has each method's rough microseconds a response, from which
    work is reckoned.
    """

    folder: Path
    out: Path
    steps: Mapping[str, object]
    responses: int
    costs: Mapping[str, float]
    seed: int

    def seconds(self, method: str) -> float:
        """The work of one replication."""
        return self.costs[method] * (self.responses + _OVERHEAD) / 1e6

    def write(self, counts: Mapping[str, int], replications: int | None = None) -> Path:
        """The study file, with each method's number of replications."""
        text = yaml_text(self._content(counts, replications or max(counts.values())))
        write_file(self.folder / STUDY, _heading(text) + text)
        return self.folder / STUDY

    def publish(self, page: str | None) -> None:
        """Put the design, the study and its page into `out` as one set.

        Without a `page`, that of an earlier run goes, as it does not belong to this study.
        """
        contents = {name: partial(shutil.copyfile, self.folder / name) for name in (DESIGN, STUDY)}
        if page is None:
            (self.out / PAGE).unlink(missing_ok=True)
        else:
            contents[PAGE] = partial(write_file, content=page)
        Outputs([], others=[self.out / name for name in contents]).write(contents.values())

    def _content(self, counts: Mapping[str, int], replications: int) -> dict[str, object]:
        methods = {
            method: {"use": method} | ({"replications": count} if count < replications else {})
            for method, count in counts.items()
        }
        return {
            "title": "Methods for the gaps of one data file",
            "aims": "Which methods recover the fitted model under the file's own gaps?",
            "seed": self.seed,
            "replications": replications,
            "batch_size": max(1, min(_RESPONSES_A_JOB // self.responses, 500)),
            **self.steps,
            "amputation": {"use": "own_gaps", "design": DESIGN},
            "methods": {REFERENCE: {"use": DIRECT, "amputed": False}, **methods},
            "factors": {FACTOR: {IGNORABLE: {}}},
        }


def rounded(values: Mapping[str, float]) -> dict[str, float]:
    """Estimates for a study file, without the digits that differ between processors."""
    return {name: float(f"{value:.5g}") for name, value in values.items()}


def _heading(text: str) -> str:
    return f"# Written by itemgaps advise ({hashlib.sha256(text.encode()).hexdigest()[:12]})\n"


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse a folder that cannot take the files, or whose study file is the user's own work."""
    Outputs([], inputs, others=[folder / name for name in (DESIGN, STUDY, PAGE)])
    if (folder / STUDY).exists():
        heading, _, text = (folder / STUDY).read_text("utf-8", "replace").partition("\n")
        if f"{heading}\n" != _heading(text):
            raise InputError(
                f"{folder / STUDY} was written or edited by hand, and would be overwritten. "
                f"Choose another {option('out')}."
            )
