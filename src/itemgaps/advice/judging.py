"""The methods for gaps in scores, tried on a simulation of the user's own file."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from itemgaps.advice.findings import CAVEAT, MODEL_BASED, WORDS, Findings
from itemgaps.advice.options import Request
from itemgaps.advice.recommendation import Recommendation
from itemgaps.advice.rounds import run_rounds
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import PAGE, STUDY, AdviceStudy
from itemgaps.advice.wording import first_few, wrapped
from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.read_as import Reading
from itemgaps.inference.wald import pooled_table
from itemgaps.options import Names
from itemgaps.own_data.methods import method_name
from itemgaps.report.text import percent
from itemgaps.report.verdict import Verdict
from itemgaps.result import Block, Result
from itemgaps.wording import counted, option, speaking

MOST_RESPONSES = 1_000_000
_ON_A_CLUSTER = 100  # replications
_FOLLOW_UP = 2000
_SCATTERS = 3
_GRID = "Verdicts on each bias, and on coverage (`itemgaps list` describes the methods):"


def asked_methods(names: Names, usual: Sequence[str]) -> list[str]:
    """The methods to judge. The `usual` ones keep their order, which is one of preference."""
    given = names.replace(",", " ").split() if isinstance(names, str) else names
    asked = list(map(method_name, given or usual))
    if "complete_cases" in asked:
        raise InputError(
            "complete_cases cannot be judged: simulated gaps are unrelated to ability, which "
            "flatters deletion. Compare it on your file: `itemgaps fit` with "
            f"{option('method', 'complete_cases')}."
        )
    return list(dict.fromkeys([*(method for method in usual if method in asked), *asked]))


def check_gaps(data: Dataset, instead: str) -> None:
    if not len(data.gaps):
        raise InputError(
            f"The file has no gaps, so there is no method to choose: use `itemgaps {instead}`. If "
            f"a code such as 9 stands for a gap, declare it with {option('omitted')} or "
            f"{option('not_reached')}."
        )


def described(data: Dataset) -> str:
    persons, items = len(pd.unique(data.person)), len(pd.unique(data.item))
    gaps, responses = len(data.gaps), len(data.score)
    return (
        f"{counted(persons, 'person')} and {counted(items, 'item')}: {gaps:,} of {responses:,} "
        f"administered responses are missing ({percent(gaps / responses, 1)})."
    )


def by_parameter(draws: Sequence[Estimates]) -> pd.DataFrame:
    """The pooled estimates, with their standard errors and intervals."""
    return pooled_table(draws).set_index("term")[["estimate", "se", "lower", "upper"]]


@dataclass(frozen=True, eq=False)
class Trial:
    """The simulation's `findings`, and the real file's `estimates`: method, parameter, estimate,
    se, lower and upper. `unusable` gives the reason why a method has none."""

    findings: Findings
    estimates: pd.DataFrame
    unusable: Mapping[str, str]

    def verdict(self, named: Callable[[str], str] = str) -> Iterator[str]:
        """The findings, and where the real file belies them."""
        found = self.findings
        yield from found.verdict(named)
        for method, rows in self._belied().groupby("method", sort=False):
            moved = first_few([f"“{found.outcome.label(name)}”" for name in rows["parameter"]])
            yield (
                f"Do not rely on {named(str(method))} for {moved}. On your own answers it is "
                f"further from {named(found.best)} than in the copies, as happens where gaps go "
                "with a person's other answers."
            )

    def _belied(self) -> pd.DataFrame:
        """The biases not found unsafe, of methods that on the real file lie further from the
        advised model than the margin and the scatter of the copies allow."""
        rows = self.findings.biases.merge(self.estimates[["method", "parameter", "estimate"]])
        rows["unexplained"] = rows["estimate"] - rows["difference"]
        rows["scatter"] = rows["mcse"] * np.sqrt(rows["replications"])
        model = rows[(rows["method"] == self.findings.best) & rows["method"].isin(MODEL_BASED)]
        rows = rows.merge(model, on="parameter", suffixes=("", "_model"))
        apart = (rows["unexplained"] - rows["unexplained_model"]).abs()
        chance = _SCATTERS * np.hypot(rows["scatter"], rows["scatter_model"])
        return rows[
            (apart > np.maximum(chance, rows["margin"])) & (rows["verdict"] != Verdict.FAILS)
        ]


def try_methods(
    plan: AdviceStudy,
    methods: Sequence[str],
    estimate: Callable[[str], pd.DataFrame],
    family: Callable[[str, str], str],
    request: Request,
) -> Trial:
    """Apply each method to the real file by `estimate`, and judge those that give a result."""
    asked = request.replicating.replications
    if asked is None and plan.responses > MOST_RESPONSES:
        _leave_for_a_cluster(plan, methods)
    estimates, unusable = _real_estimates(methods, estimate)
    usable = [method for method in methods if method not in unusable]
    outcome = run_rounds(plan, usable, lambda so_far: Findings(so_far, family).overall, request)
    findings = Findings(outcome, family)
    if findings.judged.empty:
        raise EstimationError("No simulated data set could be analysed. Try a simpler model.")
    return Trial(findings, estimates, unusable)


def _real_estimates(
    methods: Sequence[str], estimate: Callable[[str], pd.DataFrame]
) -> tuple[pd.DataFrame, dict[str, str]]:
    tables, unusable = {}, {}
    for method in methods:
        try:
            tables[method] = estimate(method)
        except InputError as error:
            unusable[method] = str(error)
    if not tables:
        raise EstimationError(unusable[methods[0]])
    return pd.concat(tables, names=["method", "parameter"]).reset_index(), unusable


def _leave_for_a_cluster(plan: AdviceStudy, methods: Sequence[str]) -> NoReturn:
    plan.write(dict.fromkeys(methods, _ON_A_CLUSTER))
    plan.publish(page=None)
    with speaking("command line"):
        where = f"{option('out', 'DIR')} {option('profile', 'slurm')}"
    raise InputError(
        f"The file has {plan.responses:,} administered responses, and the limit for advice in a "
        f"few minutes is {MOST_RESPONSES:,}. Give {option('replications')} to wait for it, or run "
        f"the study on a cluster: itemgaps run {shlex.quote(str(plan.out / STUDY))} {where}"
    )


def follow_up(findings: Findings, request: Request, out: Path) -> str | None:
    """The command that spends more replications on the open verdicts, if there are any."""
    if not (undecided := findings.judged_as(Verdict.UNDECIDED)):
        return None
    replications = max(_FOLLOW_UP, 4 * max(map(findings.replications, undecided)))
    methods = ",".join(dict.fromkeys([findings.best, *undecided]))
    return request.again(methods=methods, replications=replications, out=out / "more")


@dataclass(frozen=True, eq=False, repr=False)
class ScoreAdvice(Result):
    """The method to use and the findings behind it. `follow_up` is a command that decides more.

    `about` describes the file and what is estimated from it.
    """

    recommendation: Recommendation
    about: str
    trial: Trial
    sensitivity: Sensitivity | None
    follow_up: str | None
    folder: Path
    reading: Reading

    @property
    def findings(self) -> Findings:
        return self.trial.findings

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    @property
    def study(self) -> Path:
        return self.folder / STUDY

    def tidy(self) -> pd.DataFrame:
        """Each method's difference from complete data, with its margin and verdict."""
        judged = self.findings.judged
        return judged.assign(verdict=judged["verdict"].map(WORDS))

    def to_dict(self) -> dict[str, Any]:
        study, shifted = self.findings.outcome.study, self.sensitivity
        return {
            "recommendation": vars(self.recommendation),
            "verdict": [*self.trial.verdict(), *(shifted.verdict() if shifted else ())],
            "caveat": CAVEAT,
            "follow_up": self.follow_up,
            "replications": study.replications,
            "seed": study.seed,
            "judged": self.tidy(),
            "estimates": self.trial.estimates,
            "sensitivity": shifted.estimates if shifted else [],
            "tipping_points": shifted.tipping_points if shifted else [],
            "unusable": self.trial.unusable,
            "page": str(self.page),
            "study": str(self.study),
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        found = self.findings
        yield str(self.recommendation)
        yield wrapped([CAVEAT])
        yield str(self.reading)
        yield wrapped([self.about])
        yield wrapped([*found.terms, _GRID])
        replications = list(map(found.replications, found.methods))
        grid = found.grid().rename(columns=found.outcome.label)
        yield grid.map(WORDS.get).assign(replications=replications).reset_index()
        unusable = [f"{name} gives no result: {why}" for name, why in self.trial.unusable.items()]
        yield wrapped([*self.trial.verdict(), *unusable])
        yield f"To decide more, run:\n  {self.follow_up}" if self.follow_up else ""
        if shifted := self.sensitivity:
            yield wrapped([f"If the gaps are not ignorable. {shifted.meaning}"])
            yield (
                shifted.wide()
                .rename(index=shifted.label, columns="ratio {:g}".format)
                .reset_index()
            )
            yield wrapped(shifted.verdict())
        yield f"Page: {self.page}\nStudy: {self.study} (seed {found.outcome.study.seed})"
