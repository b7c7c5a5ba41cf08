"""Exceptions in a study's functions, kept as results of their replications."""

import gc
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from itemgaps.errors import EstimationError, InputError, SetupError
from itemgaps.study.records import Record

T = TypeVar("T")


class Failure(NamedTuple):
    """`refusal` says that the function objected to its options."""

    message: str
    traceback: str
    refusal: bool

    def record(self) -> Record:
        return Record({"failure": list(self)}, {})


def failure_in(*records: Record | None) -> Failure | None:
    """The first failure among the records of a replication's earlier stages."""
    found = (r.about["failure"] for r in records if r is not None and "failure" in r.about)
    return next((Failure(*fields) for fields in found), None)


def attempt(function: Callable[..., T], *arguments: Any) -> T | Failure:
    """The function's result or its failure, or that of an earlier stage among the arguments.

    What depends on the machine (memory, disk, installed packages) stops the job instead: a stored
    failure would outlive its cause.
    """
    if earlier := failure_in(*(given for given in arguments if isinstance(given, Record))):
        return earlier
    gc.collect(0)  # a job collects rarely, and the last replication's cycles may hold its data
    try:
        return function(*arguments)
    except (MemoryError, ImportError, SetupError):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        worded = isinstance(error, InputError)
        message = str(error) if worded else f"{type(error).__name__}: {error}"
        refusal = worded and not isinstance(error, EstimationError)
        return Failure(message, traceback.format_exc(), refusal)
