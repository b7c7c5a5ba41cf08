"""What every advice opens with."""

from dataclasses import dataclass

from itemgaps.advice.wording import wrapped
from itemgaps.report.document import Block, Command
from itemgaps.report.labels import in_plain

_NEXT, _THEN = "Run this next:", "Then get the figures for your report:"


@dataclass(frozen=True)
class Recommendation:
    """The one `method` to use, what it `does`, why, and the `command` to run next.

    Where that only writes files, `then` is the command that summarises them.
    """

    method: str
    does: str
    why: str
    command: str
    then: str | None = None

    @property
    def title(self) -> str:
        """A page's."""
        return f"Use {in_plain(self.method)}"

    def blocks(self) -> list[Block]:
        """What stands under the title on a page."""
        blocks: list[Block] = [self.does, f"Why: {self.why}", _NEXT, Command(self.command)]
        return [*blocks, _THEN, Command(self.then)] if self.then else blocks

    def __str__(self) -> str:
        said = wrapped([f"Use {self.method}. {self.does}", f"Why: {self.why}"])
        then = f"\n{_THEN}\n  {self.then}" if self.then else ""
        return f"{said}\n{_NEXT}\n  {self.command}{then}"
