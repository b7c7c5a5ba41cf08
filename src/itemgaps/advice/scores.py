"""Which way of handling missing item scores is safe for a user's file."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import joblib
import numpy as np
import pandas as pd

from itemgaps.advice.findings import CAVEAT, DIRECT, Findings
from itemgaps.advice.judgement import judge
from itemgaps.advice.scores_page import scores_page
from itemgaps.advice.study import DESIGN, PAGE, STUDY, AdviceStudy, protect_study
from itemgaps.analyse.mixed_model import as_estimates
from itemgaps.api.fit import converged_fit
from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.design_file import write_design
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.files.formats.read import Data
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.parse import Formula
from itemgaps.inference.rubin import rubin
from itemgaps.inference.wald import pooled_wald
from itemgaps.models.mixed.fit import StandardErrors
from itemgaps.models.model import Model
from itemgaps.report.files import write_text
from itemgaps.report.page import to_html
from itemgaps.result import Block, Progress, Result
from itemgaps.study.on_data import completed_sets, method_name
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

METHODS = (
    DIRECT, "multilevel", "two_way", "corrected_item_mean", "regression", "item_mean",
    "person_mean", "simple_random", "adjusted_random", "score_wrong",
)  # fmt: skip
LEAST_REPLICATIONS = 10
_CHOICES = (20, 30, 40, 60, 80, 100, 150, 200, 300, 400, 500, 750, 1000)
_SECONDS, _MOST_SECONDS = 80, 180
_RESPONSES_A_CORE = 200_000  # too many for the fewest replications, without trying
_FEW_COEFFICIENTS = 30  # the full Hessian costs a gradient for each
_IMPUTATIONS = 5


def advise_scores(
    data: Data,
    formula: str,
    out: Path,
    *,
    methods: str | Sequence[str] | None = None,
    replications: int | None = None,
    cores: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **layout: Any,
) -> ScoreAdvice:
    """Simulate the file's own design from its fitted model, and judge each method on it."""
    if replications is not None and replications < LEAST_REPLICATIONS:
        raise InputError(f"Ask for at least {LEAST_REPLICATIONS} replications, not {replications}.")
    names = methods.replace(",", " ").split() if isinstance(methods, str) else methods
    asked = list(dict.fromkeys([DIRECT, *map(method_name, names or METHODS)]))
    if "complete_cases" in asked:
        raise InputError(
            "complete_cases cannot be judged: simulated gaps are unrelated to ability, which "
            "flatters deletion. Compare it on your file: itemgaps fit --method complete_cases"
        )
    loaded, parsed = load_for_formula(data, formula, layout)
    Outputs([], loaded.inputs, others=[out / name for name in (STUDY, DESIGN, PAGE)])
    protect_study(out)
    whole = for_model(loaded.with_gaps(), parsed)
    dataset, cores = _usable(whole, parsed), cores or joblib.cpu_count()
    plan = _population(dataset, parsed, out, seed)
    if replications is None and len(dataset.score) > _RESPONSES_A_CORE * cores:
        raise _too_large(plan.write(asked, _CHOICES[5]), dataset)

    estimates, unusable = _real_estimates(dataset, parsed, asked, plan)
    usable = [method for method in asked if method not in unusable]
    chosen = replications or _affordable(plan.write(usable, _CHOICES[5]), dataset, cores)
    study = load_study(plan.write(usable, chosen))
    judged = judge(simulate(study, cores, progress), chosen)
    if judged.empty:
        raise EstimationError("No simulated data set could be fitted. Try a simpler formula.")
    findings = Findings(
        formula, len(np.unique(dataset.person)), len(np.unique(dataset.item)), len(dataset.score),
        len(dataset.gaps), len(whole.score) - len(dataset.score), seed, chosen, judged, estimates,
        unusable,
    )  # fmt: skip
    summaries = {name: m.step.summary for name, m in study.conditions[0].methods.items()}
    write_text(out / PAGE, to_html(scores_page(findings, summaries)))
    return ScoreAdvice(findings, out / PAGE, study.path, replications is None, loaded.reading)


def _usable(data: Dataset, formula: Formula) -> Dataset:
    """The responses that have all their covariates."""
    person = next(iter(data.persons))
    if any(person in term or f"factor({person})" in term for term in formula.terms):
        raise InputError(f"Advice names every coefficient, so write (1|{person}) for the persons.")
    usable = data.select(data.complete(formula.variables))
    if not len(data.gaps):
        raise InputError(
            "The file has no gaps, so there is no method to choose: use `itemgaps fit`. If a code "
            "such as 9 stands for a gap, declare it with --omitted or --not-reached."
        )
    if not len(usable.gaps):
        raise InputError(
            "Every gap lacks a covariate of the formula, so none can be simulated. Add the gaps "
            "to the file as rows with their covariates, or leave that covariate out."
        )
    return usable


def _population(data: Dataset, formula: Formula, out: Path, seed: int) -> AdviceStudy:
    fitted = as_estimates(converged_fit(Model(formula), data, "conditional"))
    named = {name for term in formula.terms for name in term}
    write_design(out / DESIGN, data, formula.variables, named)
    values = dict(zip(fitted.names, fitted.estimates, strict=True))
    return AdviceStudy(out, formula.text, values, len(data.score), seed)


def _real_estimates(
    data: Dataset, formula: Formula, methods: Sequence[str], plan: AdviceStudy
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The file's estimates under each method, and the reasons of those that give none."""
    se: StandardErrors = "hessian" if len(plan.values) <= _FEW_COEFFICIENTS else "conditional"
    tables, unusable, model = [], {}, Model(formula)
    for method in methods:
        try:
            sets = completed_sets(data, model, method, _IMPUTATIONS, None, plan.seed, None)
            fits = [as_estimates(converged_fit(model, one, se)) for one in sets]
        except InputError as error:
            if method == DIRECT:
                raise
            unusable[method] = str(error)
            continue
        pooled = pooled_wald(rubin([f.estimates for f in fits], [f.variances for f in fits]))
        columns = {name: pooled[name] for name in ("estimate", "se", "lower", "upper")}
        tables.append(pd.DataFrame({"method": method, "parameter": fits[0].names, **columns}))
    return pd.concat(tables, ignore_index=True), unusable


def _affordable(study: Path, data: Dataset, cores: int) -> int:
    """The replications that fit the time, judged by one. The one before it bears the start-up."""
    stamps: list[float] = []
    simulate(load_study(study, replications=2), 1, lambda *_: stamps.append(time.perf_counter()))
    seconds = (stamps[1] - stamps[0]) / cores
    if seconds * _CHOICES[0] > _MOST_SECONDS:
        raise _too_large(study, data)
    return max((count for count in _CHOICES if count * seconds <= _SECONDS), default=_CHOICES[0])


def _too_large(study: Path, data: Dataset) -> InputError:
    return InputError(
        f"With {len(data.score):,} administered responses, {_CHOICES[0]} replications would take "
        f"more than {_MOST_SECONDS // 60} minutes here. Give --replications to wait for them, name "
        f"fewer --methods, or run the study on a cluster: itemgaps run {study} --out DIR "
        "--profile slurm"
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
        return self.findings.judged.copy()

    def to_dict(self) -> dict[str, Any]:
        found = self.findings
        return {
            "verdict": found.verdict(),
            "caveat": CAVEAT,
            "replications": found.replications,
            "seed": found.seed,
            "judged": found.judged,
            "estimates": found.estimates,
            "tipping_points": found.tipping_points,
            "unusable": found.unusable,
            "page": str(self.page),
            "study": str(self.study),
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        found = self.findings
        yield str(self.reading)
        yield "Under the file's own gaps (bias and coverage are those of all coefficients):"
        yield found.grid().reset_index()
        yield "\n".join(
            fill(text, 100, subsequent_indent="  ") for text in (*found.verdict(), CAVEAT)
        )
        how = "Chose" if self.chose_replications else "Ran"
        yield (
            f"{how} {found.replications:,} replications (seed {found.seed}); --replications sets "
            f"another number.\nPage: {self.page}\nStudy: {self.study}"
        )
