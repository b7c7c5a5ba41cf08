"""Which way of handling missing item scores is safe for a user's file."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill
from typing import Any, NoReturn

import joblib
import numpy as np
import pandas as pd

from itemgaps.advice.findings import CAVEAT, WORDS, Findings
from itemgaps.advice.options import Replicating
from itemgaps.advice.scores_page import scores_page
from itemgaps.advice.study import DESIGN, DIRECT, PAGE, STUDY, AdviceStudy, check_folder
from itemgaps.analyse.mixed_model import as_estimates
from itemgaps.data.dataset import Dataset
from itemgaps.data.layout import Layout
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.design_file import write_design
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.files.formats.read import Data
from itemgaps.files.read_as import Reading
from itemgaps.formula.parse import Formula
from itemgaps.inference.wald import pooled_table
from itemgaps.models.mixed.fit import StandardErrors
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Names
from itemgaps.own_data.methods import completed_sets, method_name
from itemgaps.own_data.scores import converged_fit
from itemgaps.report.outcome import Outcome
from itemgaps.report.text import percent
from itemgaps.result import Block, Progress, Result
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study
from itemgaps.wording import counted, option, speaking

METHODS = (
    DIRECT, "multilevel", "two_way", "corrected_item_mean", "regression", "item_mean",
    "person_mean", "simple_random", "adjusted_random", "score_wrong",
)  # fmt: skip
_CHOICES = (20, 30, 40, 60, 80, 100, 150, 200, 300, 400, 500, 750, 1000)
_ON_A_CLUSTER = 100  # replications
_SECONDS, _MOST_SECONDS = 80, 180
_RESPONSES_A_CORE = 200_000  # too many for the fewest replications, without trying
_FEW_COEFFICIENTS = 30  # the full Hessian costs a gradient for each


def advise_scores(
    data: Data,
    formula: str,
    out: Path,
    layout: Layout,
    methods: Names,
    cores: int | None,
    replicating: Replicating,
    progress: Progress | None,
) -> ScoreAdvice:
    """Simulate the file's own design from its fitted model, and judge each method on it."""
    asked, replications = _asked(methods), replicating.replications
    loaded, parsed = load_for_formula(data, formula, layout)
    check_folder(out, loaded.inputs)
    whole = for_model(loaded.with_gaps(), parsed)
    dataset, cores = _usable(whole, parsed), cores or joblib.cpu_count()
    with TemporaryDirectory() as scratch:
        plan = _population(dataset, parsed, Path(scratch), replicating.seed)
        if replications is None and plan.responses > _RESPONSES_A_CORE * cores:
            _leave_for_a_cluster(plan, asked, out)
        estimates, unusable = _real_estimates(dataset, parsed, asked, plan)
        usable = [method for method in asked if method not in unusable]
        chosen = replications or _affordable(plan.write(usable, 2), cores)
        if chosen is None:
            _leave_for_a_cluster(plan, usable, out)
        study = load_study(plan.write(usable, chosen))
        findings = Findings(Outcome(study, simulate(study, cores, progress)), estimates, unusable)
        if findings.judged.empty:
            raise EstimationError("No simulated data set could be fitted. Try a simpler formula.")
        about = f"{_described(dataset, whole)} The model is {formula}."
        plan.publish(out, scores_page(findings, about))
    return ScoreAdvice(findings, out / PAGE, out / STUDY, replications is None, loaded.reading)


def _asked(methods: Names) -> list[str]:
    """The methods to judge, with direct likelihood first."""
    names = methods.replace(",", " ").split() if isinstance(methods, str) else methods
    asked = list(dict.fromkeys([DIRECT, *map(method_name, names or METHODS)]))
    if "complete_cases" in asked:
        raise InputError(
            "complete_cases cannot be judged: simulated gaps are unrelated to ability, which "
            "flatters deletion. Compare it on your file: `itemgaps fit` with "
            f"{option('method', 'complete_cases')}."
        )
    return asked


def _described(data: Dataset, whole: Dataset) -> str:
    persons, items = len(np.unique(data.person)), len(np.unique(data.item))
    gaps, responses = len(data.gaps), len(data.score)
    text = (
        f"{counted(persons, 'person')} and {counted(items, 'item')}: {gaps:,} of {responses:,} "
        f"administered responses are missing ({percent(gaps / responses, 1)})."
    )
    if left_out := len(whole.score) - responses:
        text += f" {left_out:,} more lack a covariate and were left out."
    return text


def _usable(data: Dataset, formula: Formula) -> Dataset:
    """The responses that have all their covariates."""
    person, ids = data.person_id, data.persons[data.person_id]
    if any(data.persons.get(name) is ids for name in formula._replace(groups=()).columns()):
        raise InputError(f"Advice names every coefficient, so write (1|{person}) for the persons.")
    usable = data.select(data.complete(formula.variables))
    if not len(data.gaps):
        raise InputError(
            "The file has no gaps, so there is no method to choose: use `itemgaps fit`. If a code "
            f"such as 9 stands for a gap, declare it with {option('omitted')} or "
            f"{option('not_reached')}."
        )
    if not len(usable.gaps):
        raise InputError(
            "Every gap lacks a covariate of the formula, so none can be simulated. Add the gaps "
            "to the file as rows with their covariates, or leave that covariate out."
        )
    return usable


def _population(data: Dataset, formula: Formula, folder: Path, seed: int) -> AdviceStudy:
    fitted = as_estimates(converged_fit(Model(formula), data, "conditional"))
    write_design(folder / DESIGN, data, formula.variables, formula.fixed_variables)
    values = dict(zip(fitted.names, fitted.estimates, strict=True))
    return AdviceStudy(folder, formula.text, values, len(data.score), seed)


def _real_estimates(
    data: Dataset, formula: Formula, methods: Sequence[str], plan: AdviceStudy
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The file's estimates under each method, and the reasons of those that give none."""
    se: StandardErrors = "hessian" if len(plan.values) <= _FEW_COEFFICIENTS else "conditional"
    tables, unusable, model = {}, {}, Model(formula)
    for method in methods:
        try:
            sets = completed_sets(data, model, method, Imputing(seed=plan.seed))
            fits = [as_estimates(converged_fit(model, one, se)) for one in sets]
        except InputError as error:
            if method == DIRECT:
                raise
            unusable[method] = str(error)
            continue
        tables[method] = pooled_table(fits).set_index("term")[["estimate", "se", "lower", "upper"]]
    return pd.concat(tables, names=["method", "parameter"]).reset_index(), unusable


def _affordable(pilot: Path, cores: int) -> int | None:
    """The replications that fit the time, if any do, by the second of the `pilot` study's two.

    The first bears the start-up.
    """
    stamps: list[float] = []
    simulate(load_study(pilot), 1, lambda *_: stamps.append(time.perf_counter()))
    seconds = (stamps[1] - stamps[0]) / cores
    if seconds * _CHOICES[0] > _MOST_SECONDS:
        return None
    return max((count for count in _CHOICES if count * seconds <= _SECONDS), default=_CHOICES[0])


def _leave_for_a_cluster(plan: AdviceStudy, methods: Sequence[str], out: Path) -> NoReturn:
    plan.write(methods, _ON_A_CLUSTER)
    plan.publish(out, page=None)
    with speaking("command line"):
        where = f"{option('out', 'DIR')} {option('profile', 'slurm')}"
    raise InputError(
        f"With {plan.responses:,} administered responses, {_CHOICES[0]} replications would take "
        f"more than {_MOST_SECONDS // 60} minutes here. Give {option('replications')} to wait for "
        f"them, name fewer {option('methods')}, or run the study on a cluster: "
        f"itemgaps run {shlex.quote(str(out / STUDY))} {where}"
    )


@dataclass(frozen=True, eq=False, repr=False)
class ScoreAdvice(Result):
    """The findings, with the paths of the page and of the study that was run."""

    findings: Findings
    page: Path
    study: Path
    chose_replications: bool
    reading: Reading

    def tidy(self) -> pd.DataFrame:
        """Each method's difference from complete data, with its margin and verdict."""
        judged = self.findings.judged
        return judged.assign(verdict=judged["verdict"].map(WORDS))

    def to_dict(self) -> dict[str, Any]:
        found, study = self.findings, self.findings.outcome.study
        return {
            "verdict": found.verdict(),
            "caveat": CAVEAT,
            "replications": study.replications,
            "seed": study.seed,
            "judged": self.tidy(),
            "estimates": found.estimates,
            "tipping_points": found.tipping_points,
            "unusable": found.unusable,
            "page": str(self.page),
            "study": str(self.study),
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        found, study = self.findings, self.findings.outcome.study
        yield str(self.reading)
        yield "Under the file's own gaps (bias and coverage are those of all coefficients):"
        yield found.grid().map(WORDS.get).reset_index()
        sentences = [*found.verdict(), CAVEAT]
        yield "\n".join(fill(text, 100, subsequent_indent="  ") for text in sentences)
        how = "Chose" if self.chose_replications else "Ran"
        yield (
            f"{how} {study.replications:,} replications (seed {study.seed}); "
            f"{option('replications')} sets another number.\nPage: {self.page}\nStudy: {self.study}"
        )
