"""The study file that `advise` writes and runs."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from itemgaps.advice.judgement import FACTOR, IGNORABLE, REFERENCE
from itemgaps.atomic import replacing
from itemgaps.errors import InputError

STUDY, DESIGN, PAGE = "study.yaml", "advice_design.parquet", "advice.html"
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
        text = yaml.safe_dump(self._content(methods, replications), sort_keys=False, width=100)
        with replacing(self.folder / STUDY) as scratch:
            scratch.write_text(_heading(text) + text, encoding="utf-8")
        return self.folder / STUDY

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


def protect_study(folder: Path) -> None:
    """Refuse a folder whose study file is the user's own work."""
    if (folder / STUDY).exists():
        heading, _, text = (folder / STUDY).read_text("utf-8", "replace").partition("\n")
        if f"{heading}\n" != _heading(text):
            raise InputError(
                f"{folder / STUDY} was written or edited by hand, and would be overwritten. "
                "Choose another --out."
            )
