"""Running the reproduction of both papers through the workflow."""

from collections.abc import Sequence
from pathlib import Path

from itemgaps.api.run import Run, finished_results
from itemgaps.cores import Progress
from itemgaps.reproduction.comparison import verdict_lines
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.launch import ROOT, command, launch, work_folder
from itemgaps.study.run.workers import WORKERS
from itemgaps.study.spec.load import load_study
from itemgaps.study.spec.yaml_file import read_yaml


def reproduce(
    out: str | Path,
    *,
    cores: int | None = None,
    seed: int | None = None,
    replications: int | None = None,
    profile: str | None = None,
    snakemake: Sequence[str] = (),
    progress: Progress | None = None,
) -> Run:
    """Recompute both papers' tables into `out`/reports. The options are those of `run`."""
    if not profile:
        WORKERS.fork(cores)
    papers = read_yaml(ROOT / "config.yaml")["papers"]
    files = [ROOT / "workflow" / "studies" / f"{name}.yaml" for name in papers]
    plans = [Plan(load_study(file, seed, replications)) for file in files]
    folder = work_folder(out)
    config = {"seed": seed, "replications": replications}
    log = launch(command(folder, config, cores, profile, snakemake), folder, progress)
    verdict = tuple(verdict_lines(folder / "reports"))
    return Run(plans, folder, log, finished_results(plans, folder), verdict)
