"""The errors that reach users as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES_SHOWN = 30


class InputError(ValueError):
    """Something that the user can mend. The message names the cause and the fix."""


class EstimationError(InputError):
    """A model has no estimates on these data. The message says why."""


class SetupError(InputError):
    """A study's function cannot run here. That stops the run, and is no failed replication."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among the choices."""
    known = [str(choice) for choice in choices]
    by_folded = {choice.casefold(): choice for choice in known}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    shown = ", ".join(known[:_MOST_CHOICES_SHOWN])
    more = ", ..." if len(known) > _MOST_CHOICES_SHOWN else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} The choices are: {shown}{more}.")
