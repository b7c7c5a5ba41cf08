"""The studies of this run, and the helpers that the rules share."""

import os

from snakemake.settings.types import DeploymentMethod

from itemgaps.study.encoding import content_digest as source_digest, digest
from itemgaps.study.run.fork import Fork
from itemgaps.study.run.locks import claim_folder
from itemgaps.study.run.workers import WORKERS
from itemgaps.study.run.workflow import PACKAGE, Selection, in_worker, plain_errors, shell_prefix

with plain_errors():
    SELECTION = Selection(config, ROOT / "workflow" / "studies")
STUDIES, PLANS, OVERRIDES = SELECTION.studies, SELECTION.plans, SELECTION.overrides
PAPERS, EXTENSIONS, OWN = SELECTION.papers, SELECTION.extensions, SELECTION.own
COMPUTE_ENV = str(ROOT / "envs" / "compute.yaml")
REPORT_ENV = str(ROOT / "envs" / "report.yaml")
FOLDER_LOCK = []
DEPLOYMENT = workflow.deployment_settings.deployment_method
# Errors go to the terminal as well as the log, which a full disk would leave empty.
JOB = "python -m itemgaps.study.run.job <<< {params.spec:q} 2>&1 >> {log:q} | tee -a {log:q} >&2"

# Conda, containers and environment modules give a job another Python.
USE_WORKERS = SELECTION.workers and not DEPLOYMENT
if USE_WORKERS and workflow.is_main_process and not workflow.output_settings.dryrun:
    Fork.allow()
    WORKERS.fork(workflow.resource_settings.cores or 1)

# The pin files install only where a channel is configured.
os.environ.setdefault("CONDA_CHANNELS", "conda-forge")
shell.prefix(shell_prefix(DeploymentMethod.CONDA in DEPLOYMENT))


wildcard_constraints:
    study=r"[\w-]+",
    key=r"[0-9a-f]{16}",
    first=r"\d+",
    last=r"\d+",


def start_run():
    """Claim the folder and try one data set of each condition, before any job starts."""
    if workflow.local_exec:
        # Snakemake's limit on submissions a second adds a lasting timer for each finished job,
        # so that its own CPU time grows with the square of the jobs. Local jobs need no limit.
        workflow.scheduler.job_rate_limiter = None
        for each in workflow.rules:
            if USE_WORKERS and each.shellcmd == JOB:
                each.run_func = in_worker(each.run_func)
    if workflow.is_main_process:
        with plain_errors():
            FOLDER_LOCK.append(claim_folder(Path()))
            SELECTION.check()


def end_run():
    """Exit with an error if a method failed in every replication. The report is written by now."""
    if workflow.is_main_process and not SELECTION.allow_failing:
        from itemgaps.study.results import StudyResults
        from itemgaps.study.run.verdict import always_failing, refuse_failing

        with plain_errors():
            for plan in PLANS.values():
                if Path(plan.tables).exists():
                    refuse_failing(always_failing(StudyResults.read(plan.tables)))


def growing(first_attempt):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: first_attempt * 2 ** (attempt - 1)


def task_of(wildcards):
    with plain_errors():
        return PLANS[wildcards.study].task(wildcards.key)


def stage_inputs(wildcards):
    return task_of(wildcards).input_files(int(wildcards.first), int(wildcards.last))


def stage_spec(wildcards, output):
    """Taking `output` keeps the spec out of Snakemake's records: the key says all that matters."""
    return task_of(wildcards).spec(int(wildcards.first), int(wildcards.last))


def aggregated(name):
    """The folder of a study's tables."""
    return PLANS[name].tables


def stamp(name, *parts):
    """A file that is renewed whenever `parts` differ from those of the last run."""
    return f"results/.stamps/{name}/{digest(*parts)}"
