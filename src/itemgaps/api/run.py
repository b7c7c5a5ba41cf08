"""Running a study through the workflow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.api.dry_run import DryRun, dry_run_of
from itemgaps.cores import Progress
from itemgaps.errors import InputError
from itemgaps.result import Block, Result
from itemgaps.study.estimates import estimate_parts
from itemgaps.study.plan.pending import discard_failures, pending, with_failures
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.r.session import R
from itemgaps.study.results import StudyResults
from itemgaps.study.run import trial
from itemgaps.study.run.launch import command, launch, work_folder
from itemgaps.study.run.report_check import check_parameters
from itemgaps.study.run.verdict import always_failing, lacking, trouble
from itemgaps.study.run.workers import WORKERS
from itemgaps.study.spec.load import load_study


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """A finished run. `results` holds the tables of each study by its name.

    `lacking` says what the report cannot show, such as a method that never gave an estimate.
    """

    _plans: Sequence[Plan]
    _folder: Path
    log: Path
    results: dict[str, StudyResults]
    verdict: tuple[str, ...]
    lacking: tuple[str, ...] = ()

    @property
    def report(self) -> Path:
        return self._folder / "reports" / "index.html"

    @property
    def failed_methods(self) -> list[str]:
        """The methods that failed in every replication, for which the command exits with 1."""
        return [label for results in self.results.values() for label in always_failing(results)]

    def blocks(self) -> Iterable[Block]:
        yield "\n".join(self.verdict)
        yield f"The report is {self.report}"
        yield "\n".join(self.lacking)

    def tidy(self) -> pd.DataFrame:
        """The performance measures; of several studies, with a column `study`."""
        return _stacked({name: results.performance for name, results in self.results.items()})

    def estimates(self) -> pd.DataFrame:
        """A row for each condition, method, replication and parameter, also where a fit failed."""
        parts = {plan.study.name: estimate_parts(plan, self._folder) for plan in self._plans}
        return _stacked({name: pd.concat(parts[name]) for name in self.results})

    def to_dict(self) -> dict[str, Any]:
        paths = {"report": str(self.report), "log": str(self.log)}
        said = {"verdict": self.verdict, "lacking": self.lacking}
        return {**paths, **said, "failed_methods": self.failed_methods}


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        raise InputError("The arguments for Snakemake ended the run before it had any results.")
    whole = pd.concat(tables, names=["study", None])
    return whole.reset_index("study", drop=len(tables) == 1).reset_index(drop=True)


def run(
    study: str | Path,
    out: str | Path | None = None,
    *,
    cores: int | None = None,
    seed: int | None = None,
    replications: int | None = None,
    profile: str | None = None,
    estimates: str | Path | None = None,
    retry_failed: bool = False,
    dry_run: bool = False,
    snakemake: Sequence[str] = (),
    progress: Progress | None = None,
) -> Run | DryRun:
    """Run a study file to its report in `out`, by default the study's own folder.

    Only what is not there yet is computed, and with `retry_failed` the batches that hold a failure.
    A `dry_run` says what that is. `estimates` is a CSV or Parquet file for every replication's
    estimates. `cores` defaults to all, `profile` is `slurm`, `generic` or a folder, and `snakemake`
    holds further arguments for Snakemake.
    """
    if not (dry_run or profile):
        WORKERS.fork(cores)
    plan = Plan(load_study(study, seed, replications))
    folder = work_folder(plan.study.path.parent if out is None else out)
    export = _exporter(Path(estimates), plan) if estimates else None
    jobs = pending(plan, folder, with_failures(plan, folder) if retry_failed else ())
    if jobs:
        trial.check(plan)
    check_parameters(plan, folder)
    if dry_run:
        return dry_run_of(plan, jobs, cores)
    plan = Plan(plan.study)  # as Snakemake will see it, if the trial wrote to a watched file
    R.close()  # the jobs have their own
    # Snakemake reads a setting as YAML, and passes it to jobs through a shell. A URI survives both.
    config = {"studies": plan.study.path.as_uri(), "seed": seed, "replications": replications}
    config["allow_failing"] = True  # the result says so
    prepare = partial(discard_failures, plan, folder) if retry_failed else None
    arguments = command(folder, config, cores, profile, snakemake)
    log = launch(
        arguments, folder, progress, prepare, {(plan.study.path, seed, replications): plan}
    )
    results = finished_results([plan], folder)
    verdict = [line for found in results.values() for line in trouble(found, study, seed)]
    if export and results:
        export(estimate_parts(plan, folder))
        verdict.append(f"The estimates are in {estimates}")
    lacks = tuple(line for found in results.values() for line in lacking(found))
    return Run([plan], folder, log, results, tuple(verdict), lacks)


def _exporter(file: Path, plan: Plan) -> Callable[[Iterable[pd.DataFrame]], None]:
    """Check the file's name and place now, and return what writes it after the run."""
    from itemgaps.files.formats.write import writer_of_parts  # slow to import
    from itemgaps.files.outputs import Outputs

    write, outputs = writer_of_parts(file), Outputs([file], plan.own_files)
    return lambda parts: outputs.write([partial(write, parts)])


def finished_results(plans: Iterable[Plan], folder: Path) -> dict[str, StudyResults]:
    """The studies' tables by name. Further arguments may have had Snakemake leave one out."""
    places = {plan.study.name: folder / plan.tables for plan in plans}
    return {name: StudyResults.read(place) for name, place in places.items() if place.is_dir()}
