"""The options that all kinds of advice take, and the commands that follow from them."""

from dataclasses import dataclass, fields
from typing import Any

from itemgaps.cores import Progress
from itemgaps.errors import InputError
from itemgaps.wording import command, option

_LEAST_REPLICATIONS = 10


@dataclass(frozen=True)
class Replicating:
    """How many data sets are simulated, drawn or resampled. By default, the size decides."""

    replications: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (count := self.replications) is not None and count < _LEAST_REPLICATIONS:
            raise InputError(f"Ask for at least {_LEAST_REPLICATIONS} replications, not {count}.")
        if self.seed < 0:
            raise InputError(f"{option('seed')} is {self.seed}, but cannot be negative.")


def given(*groups: Any) -> dict[str, Any]:
    """The options of these groups that have left their defaults."""
    values = [(entry, getattr(group, entry.name)) for group in groups for entry in fields(group)]
    return {
        entry.name: value
        for entry, value in values
        if value is not None and (entry.default is None or value != entry.default)
    }


@dataclass(frozen=True, eq=False)
class Request:
    """A call of `advise`. `options` are all that it was given, but for the data."""

    data: Any
    options: dict[str, Any]
    replicating: Replicating
    cores: int | None
    progress: Progress | None

    def again(self, **changes: Any) -> str:
        """The same call with other options."""
        return command("advise", self.data, self.options | changes)
