"""Stage files on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from itemgaps.atomic import replacing


@dataclass(frozen=True)
class Disk:
    """The store of a work folder. A file is not kept if `verify` raises once it is written."""

    folder: Path
    verify: Callable[[], None] = lambda: None

    def reading(self, path: str) -> BinaryIO:
        return (self.folder / path).open("rb")

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        with replacing(self.folder / path) as temporary, temporary.open("wb") as stream:
            yield stream
            self.verify()

    def log(self, text: str) -> None:
        print(text)
