"""What `summarise` writes: its tables, also as LaTeX, and the plot of the groups."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from itemgaps.errors import InputError
from itemgaps.files.formats.write import suffix_of
from itemgaps.files.outputs import Content, Outputs, check_plot_name

if TYPE_CHECKING:
    from itemgaps.api.summarise import Summary

TITLES = {
    "means": "Means",
    "differences": "Differences",
    "regression": "Regression",
    "distribution": "Distribution",
    "correlations": "Correlations",
    "variances": "Variances between and within",
    "scales": "Scales",
}
_SECOND = "_alternative"


class SummaryFiles:
    """`out` is one table or LaTeX file for everything, or a folder with two files for each table.

    Making it checks every path, so that a mistake shows before the work.
    """

    def __init__(
        self, out: str | Path | None, plot: str | Path | None, inputs: Sequence[object]
    ) -> None:
        check_plot_name(plot)
        self._out, self._plot, self._inputs = out and Path(out).expanduser(), plot, inputs
        self._every = [f"{name}{end}" for end in ("", _SECOND) for name in TITLES]
        self._outputs(self._every)

    def _outputs(self, names: list[str]) -> Outputs:
        out = self._out
        if not out or suffix_of(out):
            return Outputs([out], self._inputs, others=[None, self._plot])
        if out.suffix.lower() == ".tex":
            return Outputs([None], self._inputs, others=[out, self._plot])
        if out.is_file():
            raise InputError(f"{out} is a file. Name a folder, or a .csv, .xlsx or .tex file.")
        return Outputs(
            [out / f"{name}.csv" for name in names],
            self._inputs,
            others=[*(out / f"{name}.tex" for name in names), self._plot],
            is_earlier_result=lambda columns: {"estimate", "se", "lower"} <= set(columns),
        )

    def write(self, summary: Summary) -> None:
        if not self._out and not self._plot:
            return
        results = {"": summary} | ({_SECOND: summary.alternative} if summary.alternative else {})
        tables = {name + end: (name, own) for end, own in results.items() for name in own.tables()}
        contents: list[Content]
        if not self._out or suffix_of(self._out) or self._out.suffix.lower() == ".tex":
            contents = [_stacked(summary), partial(_write_latex, tables)]
        else:
            contents = [own.tables()[name] for name, own in tables.values()]
            contents += [partial(_write_latex, dict([entry])) for entry in tables.items()]
        contents.append(lambda path: summary.plot().savefig(path, dpi=150))
        self._outputs(list(tables)).write(contents)
        self._remove_stale([name for name in self._every if name not in tables])

    def _remove_stale(self, names: list[str]) -> None:
        """An earlier run's tables would pass for this one's. They were checked to be such."""
        for table in (Path(self._out, f"{name}.csv") for name in names if self._out):
            if table.is_file():
                table.unlink()
                table.with_suffix(".tex").unlink(missing_ok=True)


def _stacked(summary: Summary) -> pd.DataFrame:
    """The tidy table, with a column `result` where there are two."""
    if not summary.alternative:
        return summary.tidy()
    both = summary.tidy().assign(result="first"), summary.alternative.tidy().assign(result="second")
    return pd.concat(both, ignore_index=True)


def _write_latex(tables: dict[str, tuple[str, Summary]], path: Path) -> None:
    from itemgaps.report.latex import table_to_latex
    from itemgaps.report.summary_table import summary_table

    parts = [
        summary_table(own.labelled(name), label, TITLES[name], own.table_note)
        for label, (name, own) in tables.items()
    ]
    path.write_bytes("\n".join(map(table_to_latex, parts)).encode())
