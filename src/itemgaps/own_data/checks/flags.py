"""A reason to look at an item, and the sentences that report such reasons."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from itemgaps.wording import some

_MOST_NAMED = 20


@dataclass(frozen=True)
class Flag:
    """Its sentence names the item, with any `figure`, between the two parts of `words`.

    `size` ranks the differences between groups.
    """

    item: str
    kind: Literal["key", "reversed", "misfit", "group", "omission"]
    words: tuple[str, str]
    figure: str = ""
    group: str | None = None
    size: float = 0.0

    @property
    def subject(self) -> str:
        return f"{self.item} ({self.figure})" if self.figure else self.item

    def __str__(self) -> str:
        return self.subject.join(self.words)


def sentences(flags: Sequence[Flag]) -> Iterator[str]:
    """The flags in their order, with one sentence for those that have the same words."""
    subjects = defaultdict(list)
    for flag in flags:
        subjects[flag.words].append(flag.subject)
    for words, named in subjects.items():
        yield some(named, _MOST_NAMED).join(words)
