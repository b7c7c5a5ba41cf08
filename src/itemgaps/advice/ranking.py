"""Groups' means and ranks under each treatment of omissions, and the pairs that change.

The means are averages of random draws. A pair has an order, or is significant or not, only where
the Monte Carlo error of the draws leaves no doubt of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.advice.wording import first_few
from itemgaps.inference.wald import pooled_wald
from itemgaps.report.text import listed
from itemgaps.wording import counted

_ALPHA, _SURE = 0.05, 0.995
_PAIR = ["level", "reference"]


class Draws(NamedTuple):
    """Statistics with their sampling variances and degrees of freedom, as (draw, statistic)."""

    estimate: np.ndarray
    variance: np.ndarray
    df: np.ndarray


def pooled(draws: Draws) -> pd.DataFrame:
    """Rubin's rules, with the Monte Carlo error. `sign` is that of the estimate; `significant` is
    1 if its 95% interval excludes zero and -1 if not. Either is 0 where other draws might differ.
    """
    count, between = len(draws.estimate), draws.estimate.var(axis=0, ddof=1)
    tests = pooled_wald(draws.estimate, draws.variance, draws.df.mean(axis=0))
    estimate, se, reach = tests["estimate"], tests["se"], tests["upper"] - tests["estimate"]
    mcse = np.sqrt(between / count)
    # The delta method, from the errors of the within and the between variance.
    of_variance = np.sqrt(draws.variance.var(axis=0, ddof=1) / count + 2 * between**2 / (count - 1))
    of_reach = reach * of_variance / (2 * se**2)
    doubt = stdtrit(count - 1, _SURE)
    return pd.DataFrame({name: tests[name] for name in ("estimate", "se", "p")}).assign(
        mcse=mcse,
        sign=_sure_sign(estimate, doubt * mcse),
        significant=_sure_sign(np.abs(estimate) - reach, doubt * np.hypot(mcse, of_reach)),
    )


def _sure_sign(values: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    return (values > doubt).astype(int) - (values < -doubt)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The groups of one `variable` on one `scale`, under the treatments that `phrases` names.

    `means` has a `pooled` row for each treatment and level, with its `n`. `pairs` has one for each
    treatment and difference of a level from a reference.
    """

    variable: str
    scale: str
    title: str
    phrases: Mapping[str, str]
    means: pd.DataFrame
    pairs: pd.DataFrame

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `means` with their ranks. Groups that the draws cannot tell apart share a rank."""
        decided = self.pairs[self.pairs["sign"] != 0]
        behind = decided["reference"].where(decided["sign"] > 0, decided["level"])
        ahead_of_it = behind.groupby(decided["treatment"]).value_counts().to_dict()
        keys = zip(self.means["treatment"], self.means["level"], strict=True)
        table = self.means[["treatment", "level", "n", "estimate", "se", "mcse"]]
        return table.assign(rank=[1 + ahead_of_it.get(key, 0) for key in keys])

    def wide(self, column: str) -> pd.DataFrame:
        """A row a group, from the highest under the first treatment, and a column a treatment."""
        first = self.table[self.table["treatment"] == next(iter(self.phrases))]
        order = first.sort_values("estimate", ascending=False)["level"]
        table = self.table.pivot(index="level", columns="treatment", values=column)
        return table.reindex(index=order, columns=list(self.phrases)).rename_axis(columns=None)

    def tidy(self) -> pd.DataFrame:
        """A row a group, with its mean and rank under each treatment."""
        parts = [self.wide("estimate").add_prefix("mean_"), self.wide("rank").add_prefix("rank_")]
        table = pd.concat(parts, axis="columns").rename(columns=lambda n: n.replace(" ", "_"))
        labels = {"variable": self.variable, "level": table.index, "n": self.wide("n").iloc[:, 0]}
        return pd.DataFrame(labels).join(table).assign(scale=self.scale).reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        about = {"variable": self.variable, "scale": self.scale, "title": self.title}
        tables = {"means": self.table, "pairs": self.pairs, "changes": self.changes}
        return about | tables | {"too_close": self.too_close}

    def _by_pair(self, column: str) -> pd.DataFrame:
        table = self.pairs.pivot(index=_PAIR, columns="treatment", values=column)
        return table[list(self.phrases)]

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A row for each pair whose order or significance changes. `ahead` is so at first."""
        rows = []
        differences = self._by_pair("estimate")
        for change, column in ("order", "sign"), ("significance", "significant"):
            states = self._by_pair(column)
            for pair, own in states[_has_both(states > 0, states < 0)].iterrows():
                first = own[own != 0].index[0]
                ahead, behind = pair if differences[first][pair] > 0 else pair[::-1]
                when = own.index[own == -own[first]].tolist()
                sentence = self._sentence(change, ahead, behind, own[first] > 0, when)
                rows.append((ahead, behind, change, when, sentence))
        return pd.DataFrame(rows, columns=["ahead", "behind", "change", "treatments", "sentence"])

    def named(self, level: str) -> str:
        """A group in a sentence. One that is only a number is named with its variable."""
        return level if any(map(str.isalpha, level)) else f"{self.variable} {level}"

    def _sentence(self, change: str, ahead: str, behind: str, was: bool, when: list[str]) -> str:
        ahead, behind = self.named(ahead), self.named(behind)
        omissions = f"when omissions are {_either([self.phrases[name] for name in when])}."
        if change == "order":
            return f"{behind} passes {ahead} {omissions}"
        how = "is no longer" if was else "becomes"
        return f"The difference between {ahead} and {behind} {how} significant {omissions}"

    @cached_property
    def too_close(self) -> list[str]:
        """The pairs that seem to change, but by no more than the draws' noise allows."""
        differences, p = self._by_pair("estimate"), self._by_pair("p")
        sign, significant = self._by_pair("sign"), self._by_pair("significant")
        of_order = _has_both(differences > 0, differences < 0) & ~_has_both(sign > 0, sign < 0)
        of_test = _has_both(p < _ALPHA, p >= _ALPHA) & ~_has_both(significant > 0, significant < 0)
        return [
            f"the {what} of {self.named(level)} against {self.named(reference)}"
            for what, doubted in (("order", of_order), ("significance", of_test))
            for level, reference in doubted.index[doubted]
        ]

    @cached_property
    def alike(self) -> list[str]:
        """The neighbours in the ranking that differ significantly under no treatment."""
        p = self._by_pair("p").min(axis="columns")
        alike = set(map(frozenset, p.index[p >= _ALPHA]))
        neighbours = pairwise(self.wide("rank").index)
        return [" against ".join(map(self.named, two)) for two in neighbours if set(two) in alike]

    @property
    def headline(self) -> str:
        pairs = len(self._by_pair("sign"))
        swaps, tests = (sum(self.changes["change"] == kind) for kind in ("order", "significance"))
        if not (swaps or (self.pairs["p"] < _ALPHA).any()):
            return f"{self.title}: no groups differ significantly, however omissions are treated."
        if not swaps + tests:
            but = ", but for what is too close to call" if self.too_close else ""
            return f"{self.title}: the ranking holds however omissions are treated{but}."
        ranking = "does not hold in full" if swaps else "holds, but not every test"
        return (
            f"{self.title}: the ranking {ranking}. Of {counted(pairs, 'pair')}, the treatment of "
            f"omissions changes the order of {swaps or 'none'} and the significance of "
            f"{tests or 'none'}."
        )

    def sentences(self) -> Iterator[str]:
        """What holds, each pair that changes, and what is in doubt."""
        ranks = self.wide("rank")
        steady = ranks[ranks.nunique(axis="columns") == 1].iloc[:, 0]
        if 0 < len(steady) < len(ranks):
            kept = listed(f"{self.named(level)} ({rank})" for level, rank in steady.items())
            yield f"These keep their rank under every treatment: {kept}."
        yield from self.changes["sentence"]
        if self.alike:
            yield (
                "These neighbours never differ significantly, so another sample might reverse "
                f"them: {first_few(self.alike)}."
            )
        if self.too_close:
            named = first_few(self.too_close)
            yield f"Too close to call, as other random draws might differ: {named}."


def _has_both(some: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    return some.any(axis="columns") & others.any(axis="columns")


def _either(phrases: Sequence[str]) -> str:
    """Alternatives, such as "drawn at 1.5, 3 or 10, or scored wrong"."""
    alternatives = []
    for start, run in groupby(phrases, key=lambda phrase: phrase.rpartition(" ")[0]):
        ends = listed(phrase.rpartition(" ")[2] for phrase in run).replace(" and ", " or ")
        alternatives.append(f"{start} {ends}".strip())
    return ", or ".join(alternatives)
