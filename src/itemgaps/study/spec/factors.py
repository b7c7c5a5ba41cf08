"""Crossing a study's factors into the settings of its conditions."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from itemgaps.errors import InputError, unknown
from itemgaps.study.spec.schema import StudyFile, refuse_unknown

MOST_CONDITIONS = 10_000
SECTIONS = ("population", "amputation", "model", "methods", "analysis")
# The columns that follow the factors in the tables of results.
_RESERVED = """method parameter measure value mcse replications replication draw quantity failed
    unconverged boundary fits boundary_fits error first_failed estimate se lower upper truth"""

Factors = dict[str, dict[str, Mapping[str, Any]]]
"""For each factor and level, the values that it sets, by dotted path."""


def level_text(value: Any) -> str:
    """A level as the tables show it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def read_factors(file: StudyFile) -> Factors:
    """Both forms of a factor as one."""
    factors: Factors = {}
    for name, given in file.factors.items():
        if name in _RESERVED.split():
            raise InputError(f"factors: the results have their own column {name!r}. Rename it.")
        if "=" in name:
            raise InputError(f"factors: {name!r} holds =, which parts a name from its level.")
        if isinstance(given, list):
            factors[name] = {level_text(value): {name: value} for value in given}
        else:
            factors[name] = {level_text(level): changes or {} for level, changes in given.items()}
        if not given or len(factors[name]) < len(given):
            raise InputError(f"factors.{name} needs one or more levels, all different.")
        for path in {path: None for changes in factors[name].values() for path in changes}:
            if path.partition(".")[0] not in SECTIONS:
                raise InputError(
                    f"factors.{name}: {path!r} is not a setting. Write its dotted path, such as "
                    f"amputation.rate, starting with one of: {', '.join(SECTIONS)}."
                )
    if (count := math.prod(map(len, factors.values()))) > MOST_CONDITIONS:
        raise InputError(
            f"The factors cross into {count:,} conditions, and the limit is {MOST_CONDITIONS:,}. "
            "Split the study."
        )
    return factors


def cross(file: StudyFile, factors: Factors) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """The levels and the settings of each condition that is not excluded."""
    excluded = [_exclusion(entry, factors) for entry in file.exclude]
    base = {name: value for name in SECTIONS if (value := getattr(file, name)) is not None}
    for combination in itertools.product(*factors.values()):
        levels = dict(zip(factors, combination, strict=True))
        if any(all(levels[name] in among for name, among in e.items()) for e in excluded):
            continue
        settings = base
        named_after_settings: list[str] = []
        for name, level in levels.items():
            for path, value in factors[name][level].items():
                if value is not None:
                    _refuse_undoing(named_after_settings, name, path)
                try:
                    settings = _with(settings, path.split("."), value)
                except InputError as error:
                    raise InputError(f"factors.{name}: {path} cannot be set. {error}") from None
            if name in factors[name][level]:
                named_after_settings.append(name)
        yield levels, settings


def _refuse_undoing(earlier: Iterable[str], factor: str, path: str) -> None:
    """A column such as amputation.rate would show a value that was never used."""
    for setting in earlier:
        if f"{setting}.".startswith(f"{path}."):
            fix = "Set it in one of them" if setting == path else f"Put {factor} first"
            raise InputError(
                f"factors.{factor} replaces {path}, and so undoes the factor {setting}. {fix}."
            )


def _exclusion(entry: Mapping[str, Any], factors: Factors) -> dict[str, list[str]]:
    refuse_unknown("factor", entry, factors, "exclude")
    levels = {}
    for name, given in entry.items():
        levels[name] = [level_text(v) for v in (given if isinstance(given, list) else [given])]
        refuse_unknown("level", levels[name], factors[name], f"exclude.{name}")
    return levels


def _with(section: Any, path: list[str], value: Any) -> Any:
    """A copy of `section` with one value replaced. A section that is null stays so."""
    if not path:
        return value
    key, *rest = path
    if section is None:
        return None
    if isinstance(section, list):
        positions = [str(position) for position in range(len(section))]
        if key not in positions:
            raise unknown("position in a list", key, positions)
        return [_with(v, rest, value) if str(k) == key else v for k, v in enumerate(section)]
    if not isinstance(section, dict):
        raise InputError(f"{section!r} has no key {key!r}.")
    written = next((name for name in section if level_text(name) == key), key)
    return {**section, written: _with(section.get(written, {}), rest, value)}
