"""Infit, outfit, RMSD and MD, from the expected counts of each score at each ability."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.grouped import ratio
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.left_out import LeftOut, scale_nodes
from itemgaps.models.irt.checks.margins import Margin, group_margins, pooled
from itemgaps.models.irt.curves import Curves


@dataclass(frozen=True, eq=False)
class ItemFit:
    """A value an item, and in `group_rmsd` and `group_md` a row of them for each group. They are
    NaN for an item without an estimate or without answers."""

    infit: np.ndarray
    outfit: np.ndarray
    rmsd: np.ndarray
    group_rmsd: np.ndarray
    group_md: np.ndarray

    @classmethod
    def of(cls, fit: Calibration, left_out: LeftOut) -> ItemFit:
        """One pass over the posteriors, which also fills `left_out`."""
        items, rows = fit.items, [scale.items for scale in fit.point.problem.scales]
        curves, tops = Curves.of(items), [items.top_scores[own] for own in rows]
        chances = [curves.at(*own)[0] for own in zip(scale_nodes(fit), rows, strict=True)]
        infit, outfit, rmsd = np.full((3, len(items.names)), np.nan)
        by_group = np.full((2, len(fit.groups), len(items.names)), np.nan)
        everyone: list[Margin] = []
        for group, margins in enumerate(group_margins(fit, left_out)):
            everyone = pooled(everyone, margins)
            for k, margin in enumerate(margins):
                by_group[:, group, rows[k]] = _deviations(margin, chances[k], tops[k])
        for k, margin in enumerate(everyone):
            infit[rows[k]], outfit[rows[k]] = _mean_squares(margin.counts, chances[k])
            rmsd[rows[k]] = _deviations(margin, chances[k], tops[k])[0]
        return cls(infit, outfit, rmsd, *by_group)


def _mean_squares(counts: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Infit and outfit (Wright and Masters 1982), averaged over each person's posterior as by Wu
    (1997). `counts` and `chances` are (item, score, node)."""
    scores = np.arange(chances.shape[1])[:, None]
    squares = (scores - np.sum(scores * chances, axis=1, keepdims=True)) ** 2
    observed, variances = np.sum(counts * squares, axis=1), np.sum(chances * squares, axis=1)
    answers = counts.sum(axis=1) * (variances > 0)
    infit = ratio(observed.sum(axis=1), np.sum(answers * variances, axis=1))
    return infit, ratio(ratio(observed, variances, 0.0).sum(axis=1), answers.sum(axis=1))


def _deviations(
    margin: Margin, chances: np.ndarray, tops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The root mean square and the mean of observed less expected chances over the density. The
    first averages over the scores, and the second is a share of the top score."""
    density, counts = margin
    answers = counts.sum(axis=1, keepdims=True)
    excess = ratio(counts - answers * chances, answers, 0.0)
    shares, measured = density / density.sum(), (tops > 0) & answers.any(axis=(1, 2))
    rmsd = np.sqrt(ratio(np.sum(excess**2 @ shares, axis=1), (tops + 1) * measured))
    return rmsd, ratio(excess @ shares @ np.arange(chances.shape[1]), tops * measured)
