"""The advice on groups, as it prints and as tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.advice.background import Shift
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.recommendation import Recommendation
from itemgaps.advice.wording import wrapped
from itemgaps.files.read_as import Reading
from itemgaps.result import Block, Result

_KEYS = ["variable", "level", "scale"]


@dataclass(frozen=True, eq=False, repr=False)
class GroupAdvice(Result):
    """The `rankings` where answers were omitted, with the `terms` that name their treatments and
    the notes on their sampling `design`, and the `shift` where background values are missing.

    `follow_up` is a command with more `draws`.
    """

    recommendation: Recommendation
    rankings: list[Ranking]
    terms: dict[str, str]
    design: tuple[str, ...]
    draws: int
    follow_up: str | None
    shift: Shift | None
    notes: tuple[str, ...]
    reading: Reading
    page: Path | None

    def tidy(self) -> pd.DataFrame:
        """A row a subgroup, to which `n` persons are known to belong, with the columns of the
        `shift`, and the mean and rank under each treatment, as in `mean_wrong` and `rank_ratio_3`.
        """
        if not self.rankings:
            return self.shift.table.copy() if self.shift else pd.DataFrame()
        ranked = pd.concat(ranking.tidy() for ranking in self.rankings).drop_duplicates(_KEYS)
        if self.shift:
            return self.shift.table.merge(ranked.drop(columns="n"), "left", _KEYS)
        return ranked.reset_index(drop=True)

    @property
    def verdict(self) -> list[str]:
        """A few sentences for each variable."""
        said = {name: [text] for name, text in (self.shift.verdict if self.shift else {}).items()}
        for ranking in self.rankings:
            said.setdefault(ranking.variable, []).extend([ranking.headline, *ranking.sentences()])
        return [" ".join(sentences) for sentences in said.values()]

    @property
    def scale_note(self) -> str:
        return (
            f"Each mean averages {self.draws} plausible values. Under every treatment all persons "
            "together have a mean of 0 and a standard deviation of 1. Rank 1 is the highest, and "
            "groups that the draws cannot tell apart share a rank. SE is a mean's standard error "
            "when omissions are skipped. A difference is significant where its 95% interval "
            "excludes zero, each pair taken by itself."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "recommendation": vars(self.recommendation),
            "verdict": self.verdict,
            "follow_up": self.follow_up,
            "subgroups": self.tidy(),
            "rankings": [ranking.to_dict() for ranking in self.rankings],
            "treatments": self.terms,
            "draws": self.draws,
            "ability_sd": self.shift.ability_sd if self.shift else 1,
            "replications": self.shift.replications if self.shift else self.draws,
            "notes": [*self.design, *self.notes, *(self.shift.notes if self.shift else ())],
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        yield str(self.recommendation)
        if self.rankings:
            terms = [f"{term}: {text}" for term, text in self.terms.items()]
            yield wrapped(["Each group's mean (and rank), by how omissions are treated.", *terms])
            yield wrapped([self.scale_note, *self.design])
            for ranking in self.rankings:
                yield _means_and_ranks(ranking)
                yield wrapped([ranking.headline, *ranking.sentences()])
        yield f"To decide more, run:\n  {self.follow_up}" if self.follow_up else ""
        if self.shift:
            yield from self.shift.blocks()
        yield str(self.reading)
        yield wrapped(self.notes)
        yield f"Page: {self.page}" if self.page else ""


def _means_and_ranks(ranking: Ranking) -> pd.DataFrame:
    means, ranks = ranking.wide("estimate"), ranking.wide("rank")
    cells = means.map("{:z6.3f}".format) + ranks.map(" ({})".format)
    cells.insert(0, "SE", ranking.wide("se").iloc[:, 0])
    return cells.rename_axis(ranking.title).reset_index(allow_duplicates=True)
