"""Running a study through the workflow."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.result import Block, Progress, Result
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.results import StudyResults
from itemgaps.study.run import trial
from itemgaps.study.run.launch import command, launch, work_folder
from itemgaps.study.run.verdict import lacking, trouble
from itemgaps.study.spec.load import load_study
from itemgaps.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """A finished run. `results` holds the tables of each study by its name.

    `lacking` says what the report cannot show, such as a method that never gave an estimate.
    """

    report: Path
    log: Path
    results: dict[str, StudyResults]
    verdict: tuple[str, ...]
    lacking: tuple[str, ...] = ()

    def blocks(self) -> Iterable[Block]:
        yield "\n".join(self.verdict)
        yield f"The report is {self.report}"
        yield "\n".join(self.lacking)

    def tidy(self) -> pd.DataFrame:
        """The performance measures; of several studies, with a column `study`."""
        tables = {name: results.performance for name, results in self.results.items()}
        whole = pd.concat(tables, names=["study", None])
        return whole.reset_index("study", drop=len(tables) == 1).reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        paths = {"report": str(self.report), "log": str(self.log)}
        return {**paths, "verdict": self.verdict, "lacking": self.lacking}


@dataclass(frozen=True, eq=False, repr=False)
class DryRun(Result):
    """What a run from scratch would do, estimated from a few replications."""

    title: str
    conditions: pd.DataFrame
    methods: tuple[str, ...]
    replications: int
    jobs: int
    fits: int
    cpu_seconds: float
    failing: dict[str, str]
    cores: int

    def blocks(self) -> Iterable[Block]:
        yield self.title
        yield self.conditions if len(self.conditions.columns) else ""
        seconds = self.cpu_seconds / min(self.cores, self.jobs)
        yield (
            f"Conditions: {len(self.conditions):,}\n"
            f"Methods: {', '.join(self.methods)}\n"
            f"Replications: {self.replications:,}\n"
            f"Fits: {self.fits:,}, in {self.jobs:,} jobs\n"
            f"Estimated time: {_duration(self.cpu_seconds)} of CPU, or "
            f"{_duration(seconds)} on {counted(self.cores, 'core')}"
        )
        yield "\n".join(
            f"{label} failed in the trial: {why}" for label, why in self.failing.items()
        )

    def tidy(self) -> pd.DataFrame:
        return self.conditions

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


def run(
    study: str | Path,
    out: str | Path | None = None,
    *,
    cores: int | None = None,
    seed: int | None = None,
    replications: int | None = None,
    profile: str | None = None,
    dry_run: bool = False,
    snakemake: Sequence[str] = (),
    progress: Progress | None = None,
) -> Run | DryRun:
    """Run a study file to its report in `out`, by default the study's own folder.

    Only what is not there yet is computed. `cores` defaults to all, `profile` is `slurm`, `generic`
    or a folder, and `snakemake` holds further arguments for Snakemake.
    """
    plan = Plan(load_study(study, seed, replications))
    trial.check(plan)
    if dry_run:
        return _dry_run(plan, cores)
    plan = Plan(plan.study)  # as Snakemake will see it, if the trial wrote to a watched file
    folder = work_folder(plan.study.path.parent if out is None else out)
    # Snakemake reads a setting as YAML, and passes it to jobs through a shell. A URI survives both.
    config = {"studies": plan.study.path.as_uri(), "seed": seed, "replications": replications}
    log = launch(command(folder, config, cores, profile, snakemake), folder, progress)
    results = finished_results([plan], folder)
    verdict = tuple(line for found in results.values() for line in trouble(found, study, seed))
    lacks = tuple(line for found in results.values() for line in lacking(found))
    return Run(folder / "reports" / "index.html", log, results, verdict, lacks)


def finished_results(plans: Iterable[Plan], folder: Path) -> dict[str, StudyResults]:
    """The studies' tables by name. Further arguments may have had Snakemake leave one out."""
    places = {plan.study.name: folder / plan.tables for plan in plans}
    return {name: StudyResults.read(place) for name, place in places.items() if place.is_dir()}


def _dry_run(plan: Plan, cores: int | None) -> DryRun:
    study = plan.study
    return DryRun(
        title=study.title,
        conditions=pd.DataFrame([dict(condition.levels) for condition in study.conditions]),
        methods=study.methods,
        replications=study.replications,
        jobs=plan.job_count,
        cores=cores or os.cpu_count() or 1,
        **trial.estimate(plan)._asdict(),
    )
