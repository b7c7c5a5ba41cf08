"""Small studies from command to report, the two papers and their stages, and a far larger study."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

import itemgaps
from benchmarks.mixed import KADENGYE, _frame, _glmm
from benchmarks.timing import COMMAND, OTHER_VERSION, Case, Timing, cpu_time, measured, process_time
from itemgaps.models.model import Model
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.inprocess import Memory
from itemgaps.study.run.launch import ROOT, command
from itemgaps.study.spec.load import load_study
from itemgaps.study.stages.batch import execute
from itemgaps.study.stages.data_records import patched, to_dataset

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
TWELVE_BY_SEVEN = {
    "replications": 3,
    "methods": {
        "complete": {"use": "direct_likelihood", "amputed": False},
        **{name: {"use": name} for name in ("direct_likelihood", "simple_random", "item_mean")},
        **{name: {"use": name} for name in ("two_way", "corrected_item_mean", "regression")},
    },
    "factors": {
        "population.items": [25, 50],
        "amputation.rate": [0.15, 0.3, 0.5],
        "mechanism": {
            "MCAR": {},
            "MAR": {"amputation.use": "mar", "amputation.covariate": "gender"},
        },
    },
}


def _starter(**sections: object) -> Timing:
    """`itemgaps run` on two cores, with some sections replaced. A first run warms the kernels."""
    with tempfile.TemporaryDirectory() as folder:
        path = itemgaps.init(folder)
        path.write_text(
            yaml.safe_dump(yaml.safe_load(path.read_text()) | sections, sort_keys=False)
        )

        def run(program: object, out: str) -> tuple[float, int, str]:
            words = [program, "run", path, "--cores", 2, "--out"]
            measured([*words, Path(folder, f"warm {out}"), "--replications", 1])
            return measured([*words, Path(folder, out)])

        seconds, peak, _ = run(COMMAND, "ours")
        theirs = run(OTHER_VERSION, "theirs")[0] if OTHER_VERSION else None
        note = f"{Plan(load_study(path)).job_count} jobs"
        return Timing(seconds, theirs, "other version", note=note, peak=peak)


def _papers() -> Timing:
    """`itemgaps reproduce` beside glmm's fits alone, which are reckoned from one of each kind."""
    with tempfile.TemporaryDirectory() as folder:
        measured([COMMAND, "reproduce", "--out", Path(folder, "warm"), "--replications", 2])
        seconds, peak, _ = measured([COMMAND, "reproduce", "--out", Path(folder, "whole")])
    fits, peer = glmm_for_kadengye()
    return Timing(seconds, peer, "glmm", note=f"{fits:,} fits", peak=peak)


def glmm_for_kadengye() -> tuple[int, float]:
    """The number of the study's fits, and the seconds that they would take."""
    plan, memory = Plan(load_study(STUDIES / "kadengye.yaml")), Memory()
    fits, seconds = 0, 0.0
    for task in (task for task in plan.tasks.values() if task.stage == "analyse"):
        complete, *gaps = (memory.run(earlier, 1, 1)[0] for earlier in task.inputs.values())
        data = to_dataset(patched(complete, *gaps) if gaps else complete)
        method, model = task.arguments["method"], Model(task.arguments["formula"])
        draws = list(method.function(data, model, method.rng(1)))
        frame, start = _frame(draws[0]), time.process_time()
        _glmm(frame, KADENGYE, "rx")
        seconds += (time.process_time() - start) * len(draws) * task.replications
        fits += len(draws) * task.replications
    return fits, seconds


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
    yield Case("workflow: the starter study", _starter, target=3)
    small = partial(_starter, **TWELVE_BY_SEVEN)
    yield Case("workflow: 12 conditions x 7 methods x 3 replications", small, target=4)
    yield Case("workflow: both papers", _papers, target=100, large=True)
    for paper in PAPERS:
        for name in ("generate", "ampute", "calibrate", "analyse", "pool"):
            if name != "calibrate" or paper == "rutkowski":
                yield Case(
                    f"workflow: {name}, a replication of {paper}", partial(stage, paper, name)
                )
    plan_only = partial(_snakemake, LARGE, "--dry-run", "--quiet")
    yield Case("workflow: the DAG of 10,000 replications x 100 conditions", plan_only, large=True)
