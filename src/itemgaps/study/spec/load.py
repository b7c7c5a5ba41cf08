"""Reading and checking a study file."""

import re
from pathlib import Path
from typing import Any

from itemgaps.catalog import BUILT_IN, METHODS
from itemgaps.data.layout import listed
from itemgaps.errors import InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.study.importing import use_folder
from itemgaps.study.spec import schema
from itemgaps.study.spec.factors import cross, read_factors
from itemgaps.study.spec.report import read_report
from itemgaps.study.spec.steps import CALIBRATION, make_step
from itemgaps.study.spec.study import Condition, Method, Step, Study, label_of
from itemgaps.study.spec.yaml_file import read_yaml
from itemgaps.wording import speaking


class _Overrides(schema.Section):
    seed: schema.Seed | None
    replications: schema.Replications | None


def study_name(path: Path) -> str:
    """The file's stem, as it can stand in any path or link."""
    return re.sub(r"[^\w-]", "_", path.stem)


def load_study(path: str | Path, seed: int | None = None, replications: int | None = None) -> Study:
    """Read a study file and check every condition. `seed` and `replications` replace its own."""
    schema.validate(_Overrides, {"seed": seed, "replications": replications})
    with speaking("study file"), schema.prefixed(path):
        return _load(Path(path).absolute(), seed, replications)


def _load(path: Path, seed: int | None, replications: int | None) -> Study:
    file = schema.validate(schema.StudyFile, read_yaml(path))
    use_folder(path.parent)
    factors = read_factors(file)
    reader = _ConditionReader(file, path.parent, replications or file.replications)
    conditions = tuple(reader.read(*condition) for condition in cross(file, factors))
    if not conditions:
        raise InputError("exclude leaves no condition to run.")
    _refuse_unused_calibration(conditions)
    used = {pair for condition in conditions for pair in condition.levels.items()}
    methods = dict.fromkeys(label for condition in conditions for label in condition.methods)
    return Study(
        name=study_name(path),
        path=path,
        title=file.title or path.stem,
        aims=file.aims,
        notes=tuple(file.notes),
        seed=file.seed if seed is None else seed,
        replications=reader.replications,
        full_replications=file.replications,
        batch_size=file.batch_size,
        intervals=file.intervals,
        constants=file.constants,
        factors={name: tuple(v for v in factors[name] if (name, v) in used) for name in factors},
        conditions=conditions,
        item_sets={name: listed(items) for name, items in file.item_sets.items()},
        report=read_report(file.report, [condition.levels for condition in conditions], methods),
    )


def _refuse_unused_calibration(conditions: tuple[Condition, ...]) -> None:
    """Its options would silently change nothing."""
    used: dict[str, bool] = {}
    for condition in conditions:
        for label, method in condition.methods.items():
            if method.calibration:
                own = method.calibration is not condition.calibration
                where = f"methods.{label}" if own else "model"
                used[where] = used.get(where, False) or not _fits_its_own_items(method)
    if unused := [where for where in used if not used[where]]:
        raise InputError(
            f"{unused[0]}.calibration is not used, since irt_model calibrates the items itself. "
            "Move its options to the analysis, or give that `fixed_items: true`."
        )


def _fits_its_own_items(method: Method) -> bool:
    step, analysis = method.step, method.analysis
    if step.own or METHODS[step.use].does == "conditions" or analysis is None:
        return False
    return analysis.use == "irt_model" and not analysis.options["fixed_items"]


class _ConditionReader:
    """Checks the settings of conditions, and what they share only once."""

    def __init__(self, file: schema.StudyFile, folder: Path, replications: int) -> None:
        self.file, self.folder, self.replications = file, folder, replications
        self.steps: dict[str, Step] = {}

    def read(self, levels: dict[str, str], settings: dict[str, Any]) -> Condition:
        with schema.prefixed(condition=label_of(levels)):
            population = self.entry("population", settings["population"], "population")
            model = schema.validate(schema.ModelEntry, settings["model"] or {}, "model")
            if model.formula is not None:
                parse_formula(model.formula)
            return Condition(
                levels=levels,
                population=population,
                amputation=self.amputation(settings.get("amputation")),
                formula=model.formula,
                calibration=self.calibration(model.calibration, "model.calibration"),
                recalibrate=model.recalibrate,
                analysis=self.analysis(settings["analysis"], "analysis"),
                methods=self.methods(settings["methods"], settings["analysis"], model),
            )

    def step(self, kind: str, use: str, options: dict[str, Any] | None, where: str) -> Step:
        key = repr((kind, use, options))
        if key not in self.steps:
            self.steps[key] = make_step(kind, use, options or {}, where, self.folder)
        return self.steps[key]

    def entry(self, kind: str, given: Any, where: str) -> Step:
        entry = schema.validate(schema.StepEntry, given, where)
        return self.step(kind, entry.use, entry.model_extra, where)

    def amputation(self, given: Any) -> tuple[Step, ...]:
        if not isinstance(given, list):
            return () if given is None else (self.entry("mechanism", given, "amputation"),)
        entries = [(f"amputation.{k}", entry) for k, entry in enumerate(given) if entry is not None]
        return tuple(self.entry("mechanism", entry, where) for where, entry in entries)

    def calibration(self, options: dict[str, Any] | None, where: str) -> Step | None:
        return None if options is None else self.step("calibration", CALIBRATION, options, where)

    def analysis(self, given: Any, where: str) -> Step | None:
        return self.entry("analysis", given, where) if given else None

    def methods(self, given: Any, analysis: Any, model: schema.ModelEntry) -> dict[str, Method]:
        if not given or not isinstance(given, dict):
            raise InputError("methods needs an entry, such as `DL: {use: direct_likelihood}`.")
        return {
            str(label): self.method(entry, analysis or {}, model.calibration, f"methods.{label}")
            for label, entry in given.items()
        }

    def method(
        self, given: Any, analysis: dict[str, Any], calibration: dict[str, Any] | None, where: str
    ) -> Method:
        """`analysis` and `calibration` are the study's, which the method may amend."""
        entry = _method_entry(given, where)
        step = self.step("method", entry.use, entry.model_extra, where)
        if own := entry.analysis:
            amends = own.get("use") in (None, analysis.get("use"))
            analysis = analysis | own if amends else own
        if not (analysis or step.own):
            raise InputError(f"analysis is missing: {where} has none of its own.")
        if entry.calibration is not None:
            calibration = (calibration or {}) | entry.calibration
        return Method(
            step=step,
            amputed=entry.amputed,
            replications=min(entry.replications or self.replications, self.replications),
            batch_size=entry.batch_size or self.file.batch_size,
            analysis=self.analysis(analysis, f"{where}.analysis"),
            calibration=self.calibration(calibration, f"{where}.calibration"),
        )


def _method_entry(given: Any, where: str) -> schema.MethodEntry:
    entry = schema.validate(schema.MethodEntry, given, where)
    if "use" not in given and (entry.model_extra or not entry.analysis):
        raise InputError(
            f"{where}.use is missing: it is required, except in an estimator, whose options all "
            "stand under its `analysis`."
        )
    if entry.use in BUILT_IN["analysis"]:
        raise InputError(
            f"{where}: {entry.use} is an analysis. To compare it as an estimator, write "
            f"{{analysis: {{use: {entry.use}}}}}."
        )
    return entry
