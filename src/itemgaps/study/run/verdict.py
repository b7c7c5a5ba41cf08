"""What a finished run has to tell: its failures, and what its report cannot show."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from itemgaps.errors import InputError
from itemgaps.study.results import StudyResults
from itemgaps.wording import option, some, speaking


def trouble(results: StudyResults, study: str | Path, seed: int | None) -> Iterator[str]:
    """A line on each method with failures, and the command that shows the first one's traceback."""
    if not results.failures.failed.any():
        yield "No replication failed."
    for method, rows in results.failures.groupby("method", sort=False):
        if rows.failed.any():
            first = rows[rows.failed > 0].iloc[0]
            yield (
                f"{method} failed in {rows.failed.sum():,} of {rows.replications.sum():,} "
                f"replications, first with: {first['error']}"
            )
            yield f"  For the traceback: {_replay_command(study, first, seed)}"
    if results.failures.failed.any():
        yield f"Failures are stored. To try them again, add {option('retry_failed', True)}."


@speaking("command line")
def _replay_command(study: str | Path, failure: pd.Series, seed: int | None) -> str:
    levels = failure.iloc[: failure.index.get_loc("method")]
    options = [option("method", failure["method"]), option("replication", failure["first_failed"])]
    options += [option("at", f"{factor}={level}") for factor, level in levels.items()]
    options += [] if seed is None else [option("seed", seed)]
    return " ".join(["itemgaps replay", shlex.quote(str(study)), *options])


def always_failing(results: StudyResults) -> list[str]:
    """The methods that failed in every replication of the study."""
    totals = results.failures.groupby("method", sort=False)[["failed", "replications"]].sum()
    return totals.index[totals.failed == totals.replications].tolist()


def refuse_failing(methods: Sequence[str]) -> None:
    if methods:
        raise InputError(f"Every replication of {some(methods)} failed.")


def suspicions(results: StudyResults) -> Iterator[str]:
    """A sentence on the methods that ran without an error, yet hardly did what was meant."""
    failing = always_failing(results)
    alike: dict[int, list[str]] = {}
    measured = dict(iter(results.performance.groupby("method", sort=False)))
    for method in results.failures.method.unique():
        if method in measured:
            rows = measured[method].drop(columns="method")
            digest = pd.util.hash_pandas_object(rows, index=False).sum()
            alike.setdefault(digest, []).append(method)
        elif method not in failing:
            yield f"{method} has no results: none of its estimates is a number."
    for first, *others in alike.values():
        if others:
            yield f"{some(others)} gave exactly the same results as {first}, in every condition."


def lacking(results: StudyResults) -> Iterator[str]:
    """A line on each thing that the report cannot show, and on the `suspicions`."""
    for method, rows in results.failures.groupby("method", sort=False):
        if lost := int((rows.failed == rows.replications).sum()):
            where = "" if lost == len(rows) else f" in {lost} of {len(rows)} conditions"
            yield f"{method} has no results{where}: it failed in every replication."
    yield from suspicions(results)
    measured = results.performance
    if len(measured) and not (measured.measure == "truth").any():
        yield (
            "There is no bias or coverage: the population's Truth has no value under the name of "
            f"any estimate ({some(measured.parameter.unique().tolist())})."
        )
