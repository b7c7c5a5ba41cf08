"""The options that both kinds of advice take."""

from dataclasses import dataclass

from itemgaps.errors import InputError
from itemgaps.wording import option

_LEAST_REPLICATIONS = 10


@dataclass(frozen=True)
class Replicating:
    """How many data sets are simulated or resampled. By default, a minute's worth or two."""

    replications: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (count := self.replications) is not None and count < _LEAST_REPLICATIONS:
            raise InputError(f"Ask for at least {_LEAST_REPLICATIONS} replications, not {count}.")
        if self.seed < 0:
            raise InputError(f"{option('seed')} is {self.seed}, but cannot be negative.")
