"""What every advice opens with."""

from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import fill

from itemgaps.report.document import Block, Command


@dataclass(frozen=True)
class Recommendation:
    """The one `method` to use, what it `does`, why, and the command to run next."""

    method: str
    does: str
    why: str
    command: str

    @property
    def title(self) -> str:
        return f"Use {self.method}"

    def blocks(self) -> list[Block]:
        """What stands under the title on a page."""
        return [self.does, f"Why: {self.why}", "Run this next:", Command(self.command)]

    def __str__(self) -> str:
        said = wrapped([f"{self.title}. {self.does}", f"Why: {self.why}"])
        return f"{said}\nRun this next:\n  {self.command}"


def wrapped(paragraphs: Iterable[str]) -> str:
    """Paragraphs for a terminal. No option is broken at its hyphen."""
    lines = (fill(text, 100, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs)
    return "\n".join(lines)
