"""What a page holds. The HTML page and the PDF are both drawn from this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from itemgaps.report.claim import Claim
from itemgaps.report.table import Table
from itemgaps.report.text import Link


@dataclass(frozen=True)
class Chart:
    """A drawn figure. `name` is its file name and anchor; `alt` says in words what it shows.

    `width` is in points, and a page draws it at a pixel a point or larger.
    """

    name: str
    title: str
    caption: str
    svg: str
    draw_pdf: Callable[[], bytes]
    alt: str
    width: int


@dataclass(frozen=True)
class Tile:
    """A small figure, with any `notices` beneath. `alt` says in words what it shows."""

    name: str
    title: str
    caption: str
    svg: str
    alt: str
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Gallery:
    """Small figures, as many side by side as fit. It is for pages, and has no form in LaTeX."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Notice:
    """A paragraph that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Command:
    """A command to copy and run."""

    text: str


@dataclass(frozen=True)
class Entry:
    """A term with its explanation. `link` is relative to the document's folder.

    The links in `see` follow the text.
    """

    term: str
    text: str
    link: str = ""
    see: Sequence[Link] = ()


@dataclass(frozen=True)
class Entries:
    """A list of terms."""

    entries: Sequence[Entry]


@dataclass(frozen=True)
class Score:
    """A headline figure with its parts and what it means."""

    title: str
    source: str
    figure: str
    meaning: str
    caveat: str
    parts: Sequence[Entry]
    findings: Sequence[Claim]


@dataclass(frozen=True)
class Scores:
    """Headline figures side by side."""

    scores: Sequence[Score]


@dataclass(frozen=True)
class Section:
    """A titled run of blocks, which may be sections again. A `folded` one starts closed."""

    name: str
    title: str
    blocks: Sequence["Block"]
    folded: bool = False

    def walk(self) -> Iterator["Block"]:
        """Every block at any depth, in reading order."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()

    def charts(self) -> list[Chart]:
        return [block for block in self.walk() if isinstance(block, Chart)]

    def tables(self) -> list[Table]:
        return [block for block in self.walk() if isinstance(block, Table)]


Block = str | Notice | Command | Entries | Scores | Claim | Table | Chart | Gallery | Section
"""A string is a paragraph. All text is plain: nothing in it is read as markup."""
