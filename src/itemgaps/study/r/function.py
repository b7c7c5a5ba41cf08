"""A function of an R file, called as a study calls a method or an analysis."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, Table
from itemgaps.data.estimates import Estimates
from itemgaps.data.wide import with_cells
from itemgaps.errors import SetupError, unknown
from itemgaps.study.code import code_digest
from itemgaps.study.r.script import code_of, comment_on, files_read, needed_packages, packages
from itemgaps.study.r.session import R

if TYPE_CHECKING:
    from itemgaps.data.items import ItemParameters
    from itemgaps.models.model import Model

_COLUMNS = ("parameter", "estimate", "se", "df", "kind", "converged")


class RFunction:
    """`file.R:name` with its options. R starts only when it is checked or called."""

    def __init__(self, reference: str, options: Mapping[str, Any], folder: Path) -> None:
        file, _, self.name = reference.rpartition(":")
        self.file, self.options = (folder / file).resolve(), dict(options)
        self.files = files_read(self.file, options, folder)
        self.__doc__ = comment_on(self.file, self.name)
        self._code = code_of(self.files)
        self._script = {
            "file": str(self.file),
            "folder": str(folder),
            "watched": list(map(str, self.files)),
            "digest": code_digest(*self.files),
            "packages": needed_packages(self._code),
        }

    def versions(self) -> dict[str, str]:
        """Of R, and of the installed packages that the code names."""
        found = R.call("versions", packages=packages(self._code))
        return {name: version for name, [version] in found.items()}

    def checked(self) -> RFunction:
        """Load the file, and refuse a function or an option that it lacks."""
        functions = R.call("functions", script=self._script) or {}
        if self.name not in functions:
            raise SetupError(
                str(unknown(f"function of {self.file.name}:", self.name, functions or ["none"]))
            )
        names, bare = (functions[self.name][part] for part in ("all", "without_default"))
        where = f"{self.file.name}:{self.name}"
        if len(names) < 2 or not self.options.keys().isdisjoint(names[:2]):
            raise SetupError(f"{where} must take (data, model), and then its options.")
        for name in self.options:
            if name not in names and "..." not in names:
                raise SetupError(f"{where}: {unknown('option', name, names[2:] or ['none'])}")
        if absent := [n for n in names[2:] if n in bare and n not in (*self.options, "...")]:
            raise SetupError(f"{where} requires the option {absent[0]}, which has no default.")
        return self

    def __call__(
        self, data: Dataset, model: Model, rng: np.random.Generator
    ) -> Estimates | list[Dataset | Estimates]:
        # Items may be calibrated on request, which only code that can make one should pay for.
        items = model.items if "parameters" in self._code else None
        given = _given(data) | {
            "formula": model.formula and model.formula.text,
            "parameters": items and _parameters(items),
        }
        seed = int(rng.integers(2**31 - 1))
        answers = R.call(
            "run", script=self._script, name=self.name, given=given, options=self.options, seed=seed
        )
        found = [_draw(a, data) if "scores" in a else _estimates(a, data) for a in answers]
        return found[0] if len(found) == 1 and isinstance(found[0], Estimates) else found


def _column(column: Column | None) -> Any:
    if isinstance(column, Factor):
        return {"codes": _column(column.codes), "levels": list(map(str, column.levels))}
    return None if column is None else array("d", np.asarray(column, float).tobytes())


def _table(table: Table) -> dict[str, Any]:
    return {name: _column(column) for name, column in table.items()}


def _given(data: Dataset) -> dict[str, Any]:
    sampling = data.sampling
    about = {"weights": data.weights, "top_scores": data.top_scores, "scale": data.scale}
    about |= {"clusters": sampling.clusters, "strata": sampling.strata}
    return {
        **_table({"person": data.person, "item": data.item, "score": data.score}),
        **{name: _table(getattr(data, name)) for name in ("persons", "items", "responses")},
        "about": _table({name: column for name, column in about.items() if column is not None}),
        "n_persons": data.n_persons,
        "person_id": data.person_id,
        "item_ids": data.item_names.tolist(),
        "background": data.background_names,
    }


def _parameters(items: ItemParameters) -> dict[str, Any]:
    steps = items.b.shape[1]
    b = {"b" if steps == 1 else f"b{k + 1}": items.b[:, k] for k in range(steps)}
    return _table({"a": items.a, **b, "c": items.c})


def _rows(answer: Mapping[str, Any]) -> np.ndarray | None:
    return None if answer["rows"] is None else np.nan_to_num(answer["rows"], nan=-1).astype(int)


def _draw(answer: Mapping[str, Any], data: Dataset) -> Dataset:
    cells = np.reshape(answer["scores"], (data.n_items, -1)).T
    columns = {
        name: np.array(values, dtype=object if isinstance(values, list) else float)
        for name, values in dict(answer["columns"]).items()
    }
    return with_cells(data, cells, columns, _rows(answer))


def _estimates(answer: Mapping[str, Any], data: Dataset) -> Estimates:
    table = dict(answer["estimates"])
    if table and not {*_COLUMNS[:2]} <= table.keys() <= {*_COLUMNS}:
        raise ValueError(
            "Estimates have the columns parameter and estimate, and may have "
            f"{', '.join(_COLUMNS[2:])}. These have {', '.join(table)}."
        )
    estimates = np.array(table.get("estimate", ()), dtype=float)
    persons = {name: _placed(v, _rows(answer), data) for name, v in dict(answer["persons"]).items()}
    errors = {name: persons.pop(f"{name}_se") for name in [*persons] if f"{name}_se" in persons}
    return Estimates(
        tuple(table.get("parameter", ())),
        estimates,
        np.square(table.get("se", estimates * np.nan)),
        converged=bool(answer["converged"][0]),
        kinds=tuple(table.get("kind", ())),
        df=np.nan_to_num(table["df"], nan=np.inf, posinf=np.inf) if "df" in table else None,
        persons=persons,
        person_variances={name: se**2 for name, se in errors.items()},
    )


def _placed(values: array, rows: np.ndarray | None, data: Dataset) -> np.ndarray:
    """The persons' estimates in the order of the data, if their row names say what that is."""
    if rows is None:
        return np.array(values)
    if rows.min() < 0:
        raise ValueError("The table of persons holds some of them twice.")
    whole = np.full(data.n_persons, np.nan)
    whole[rows] = values
    return whole
