"""The commands for simulation studies."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

import itemgaps
from itemgaps.cli.shared import AsJson, progress_bar, show
from itemgaps.errors import InputError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (YAML).")]
Cores = Annotated[int | None, typer.Option(min=1, help="Jobs at a time. [default: all cores]")]
OtherSeed = Annotated[int | None, typer.Option(min=0, help="Replaces the study's seed.")]
Replications = Annotated[int | None, typer.Option(min=1, help="Replaces the study's replications.")]
Profile = Annotated[
    str | None, typer.Option(help="For a cluster: slurm, generic, or a Snakemake profile's folder.")
]
ForSnakemake = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ...]", help="Further arguments for Snakemake.")
]


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for results and reports.")],
    cores: Cores = None,
    seed: OtherSeed = None,
    replications: Replications = None,
    profile: Profile = None,
    snakemake: ForSnakemake = None,
    as_json: AsJson = False,
) -> None:
    """Recompute the tables of both papers, beside the printed numbers.

    An interrupted run goes on where it stopped.

        itemgaps reproduce --out reproduction
    """
    with progress_bar("Reproducing") as progress:
        done = itemgaps.reproduce(
            out,
            cores=cores,
            seed=seed,
            replications=replications,
            profile=profile,
            snakemake=snakemake or (),
            progress=progress,
        )
    show(done, as_json)


def run(
    study: StudyFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For results and reports. [default: the study's folder]"),
    ] = None,
    cores: Cores = None,
    seed: OtherSeed = None,
    replications: Replications = None,
    profile: Profile = None,
    estimates: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For every replication's estimates: CSV or Parquet."),
    ] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Compute again the batches that hold a failure.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", "-n", help="Only show what would be computed, and its time."),
    ] = False,
    snakemake: ForSnakemake = None,
    as_json: AsJson = False,
) -> None:
    """Run a simulation study to its report.

    Only what has changed since the last run is computed. If a method fails in every replication,
    the command writes the report and then exits with 1.

        itemgaps run mystudy/study.yaml --out mystudy
    """
    with progress_bar("Running") as progress:
        done = itemgaps.run(
            study,
            out,
            cores=cores,
            seed=seed,
            replications=replications,
            profile=profile,
            estimates=estimates,
            retry_failed=retry_failed,
            dry_run=dry_run,
            snakemake=snakemake or (),
            progress=progress,
        )
    show(done, as_json)
    if not dry_run:
        from itemgaps.study.run.verdict import refuse_failing

        refuse_failing(done.failed_methods)


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to write. [default: NAME]")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Copy this built-in study.")
    ] = None,
) -> None:
    """Write a study to start from: a commented one with a method of your own, or a built-in one.

    No file is overwritten.

        itemgaps init mystudy
        itemgaps init mystudy --from item_parameters
    """
    study = itemgaps.init(folder, from_=name)
    command = shlex.join(["itemgaps", "run", str(study), "--out", str(study.parent)])
    beside = "" if name else " and my_method.py beside it"
    print(f"Wrote {study}{beside}. To run the study:\n\n    {command}")


def list_built_in(
    name: Annotated[str | None, typer.Argument(help="A kind, or one function.")] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of study files.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the built-in populations, mechanisms, methods and analyses.

    An option without a default is required.

        itemgaps list method
        itemgaps list mar
    """
    if schema:
        from itemgaps.study.spec.json_schema import json_schema

        print(json.dumps(json_schema(), indent=1))
    else:
        show(itemgaps.list(name), as_json)


def replay(
    study: StudyFile,
    method: Annotated[str, typer.Option(metavar="LABEL", help="The method's label in the study.")],
    replication: Annotated[int, typer.Option(min=1, help="Counted from 1.")] = 1,
    at: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR=LEVEL", help="Once for each factor.")
    ] = None,
    seed: OtherSeed = None,
    as_json: AsJson = False,
) -> None:
    """Rerun one replication of one condition and method, for debugging.

    It runs in this process, so print() and breakpoint() work in your functions. If the replication
    fails, it shows the traceback and exits with 1.

        itemgaps replay study.yaml --method mine --at amputation.rate=0.5 --at mechanism=MAR
    """
    if wrong := [pair for pair in at or () if "=" not in pair]:
        raise InputError(f"Write --at {wrong[0]} as FACTOR=LEVEL.")
    levels = dict(pair.split("=", 1) for pair in at or ())
    result = itemgaps.replay(study, method, replication, levels, seed=seed)
    show(result, as_json)
    raise typer.Exit(bool(result.traceback))
