"""Each stage of the two papers' studies, the start of a job, and a study far larger than either."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks.timing import Case, Timing, cpu_time, process_time
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.inprocess import Memory
from itemgaps.study.run.launch import ROOT, command
from itemgaps.study.spec.load import load_study
from itemgaps.study.stages.batch import execute

STUDIES = ROOT / "workflow" / "studies"
# The replications to time, and the method whose path is followed.
PAPERS = {"kadengye": (200, "IM"), "rutkowski": (10, "dummy")}
LARGE = {
    "replications": 10_000,
    "batch_size": 10_000,
    "factors": {
        "amputation.rate": [k / 20 for k in range(1, 11)],
        "population.items": list(range(10, 110, 10)),
    },
    "exclude": [],
}


def stage(paper: str, name: str) -> Timing:
    count, method = PAPERS[paper]
    plan = Plan(load_study(STUDIES / f"{paper}.yaml", replications=count))
    condition = plan.study.conditions[-1]
    pool = plan.pool(condition, condition.methods[method])
    task = {"pool": pool, **pool.inputs, **pool.inputs["analyse"].inputs}[name]
    memory = Memory()
    memory.run(task, 1, count)
    seconds, _ = cpu_time(lambda: execute(task.job(1, count), memory))
    size = len(memory[f"{task.stem(1, count)}.records"])
    return Timing(seconds / count, note=f"{size / count:,.0f} bytes")


def _snakemake(study: dict, *arguments: str) -> Timing:
    """Snakemake on Kadengye's study with some sections replaced."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.yaml")
        settings = yaml.safe_load((STUDIES / "kadengye.yaml").read_text()) | study
        path.write_text(yaml.safe_dump(settings, sort_keys=False))
        words = command(Path(folder), {"studies": str(path)}, 1, None, arguments)
        return Timing(process_time(words)[0], note=f"{Plan(load_study(path)).job_count:,} jobs")


def cases() -> Iterator[Case]:
    for paper in PAPERS:
        for name in ("generate", "ampute", "calibrate", "analyse", "pool"):
            if name != "calibrate" or paper == "rutkowski":
                yield Case(
                    f"workflow: {name}, a replication of {paper}", partial(stage, paper, name)
                )
    one = {"replications": 1, "factors": {"amputation.rate": [0.5]}, "exclude": []}
    yield Case("workflow: start-up, one replication to the report", partial(_snakemake, one))
    plan_only = partial(_snakemake, LARGE, "--dry-run", "--quiet")
    yield Case("workflow: the DAG of 10,000 replications x 100 conditions", plan_only, large=True)
