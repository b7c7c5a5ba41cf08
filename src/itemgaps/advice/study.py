"""The study that `advise` runs in a scratch folder, and the files that it then leaves."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from itemgaps.errors import InputError
from itemgaps.files.outputs import Outputs
from itemgaps.report.files import write_file
from itemgaps.study.spec.yaml_file import yaml_text
from itemgaps.wording import option

STUDY, DESIGN, PAGE = "study.yaml", "advice_design.parquet", "advice.html"
REFERENCE, DIRECT = "complete_data", "direct_likelihood"
FACTOR, IGNORABLE = "odds_ratio", "1"
ODDS_RATIOS = (1.5, 3, 10)
_RESPONSES_A_JOB = 2_000_000


@dataclass(frozen=True)
class AdviceStudy:
    """The fitted `values` of a formula as the population, on the design in `folder`."""

    folder: Path
    formula: str
    values: Mapping[str, float]
    responses: int
    seed: int

    def write(self, methods: Sequence[str], replications: int) -> Path:
        text = yaml_text(self._content(methods, replications))
        write_file(self.folder / STUDY, _heading(text) + text)
        return self.folder / STUDY

    def publish(self, out: Path, page: str | None) -> None:
        """Put the design, the study and its page into `out` as one set.

        Without a `page`, that of an earlier run goes, as it does not belong to this study.
        """
        contents = {name: partial(shutil.copyfile, self.folder / name) for name in (DESIGN, STUDY)}
        if page is None:
            (out / PAGE).unlink(missing_ok=True)
        else:
            contents[PAGE] = partial(write_file, content=page)
        Outputs([], others=[out / name for name in contents]).write(contents.values())

    def _content(self, methods: Sequence[str], replications: int) -> dict[str, object]:
        values = {name: float(f"{value:.6g}") for name, value in self.values.items()}
        strengths = {str(ratio): {"amputation.odds_ratio": ratio} for ratio in ODDS_RATIOS}
        return {
            "title": "Methods for the gaps of one data file",
            "aims": "Which methods recover the fitted model under the file's own gaps (odds ratio "
            "1), and where answers that would be wrong are omitted more often?",
            "seed": self.seed,
            "replications": replications,
            "batch_size": max(1, min(_RESPONSES_A_JOB // self.responses, 500)),
            "population": {
                "use": "own_design",
                "design": DESIGN,
                "formula": self.formula,
                "values": values,
            },
            "amputation": {"use": "own_gaps", "design": DESIGN},
            "model": {"formula": self.formula},
            "analysis": {"use": "mixed_model", "se": "conditional"},
            "methods": {
                REFERENCE: {"use": "direct_likelihood", "amputed": False},
                **{method: {"use": method} for method in methods},
            },
            "factors": {FACTOR: {IGNORABLE: {}, **strengths}},
        }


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
