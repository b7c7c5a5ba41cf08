"""What a paper adds to the general report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from itemgaps.report.claim import Claim
from itemgaps.report.document import Block, Chart, Entry
from itemgaps.report.outcome import Outcome
from itemgaps.report.table import Table


@dataclass(frozen=True)
class Chapter:
    """A paper's share of each section of the main page. `headline` claims open it too.

    `fitted` declares the constants that were fitted to the paper's tables, `constants` in all.
    """

    headline: Sequence[Claim]
    margins: str
    further: Sequence[Claim]
    charts: Sequence[Chart]
    tables: Sequence[Table]
    design_tables: Sequence[Table]
    unprinted: Sequence[Block]
    readings: Sequence[Entry]
    errata: Sequence[Entry]
    fitted: Sequence[Entry] = ()
    constants: int = 0


@dataclass(frozen=True)
class Paper:
    """`cells` gives `ours` and `mcse` under the key of the published file.

    The `tolerances`, here in words, suppose `replications`. `chapter` takes the results and their
    comparison. `place` says where a cell of that comparison stands, in the words of its table.
    The `fitted_tables` are those that the constants were chosen to give.
    """

    author: str
    topic: str
    source: str
    replications: int
    tolerances: str
    cells: Callable[[Outcome], pd.DataFrame]
    chapter: Callable[[Outcome, pd.DataFrame], Chapter]
    place: Callable[[pd.Series], str]
    fitted_tables: Sequence[str] = ()
