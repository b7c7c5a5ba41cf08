"""The keys of a study file, and the wording of what is wrong with them."""

import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from itemgaps.errors import InputError, unknown

MOST_REPLICATIONS = 1_000_000

Replications = Annotated[int, Field(ge=1, le=MOST_REPLICATIONS)]
Seed = Annotated[int, Field(ge=0)]
Level = str | bool | int | float

_REASONS = {
    "bool_type": "it should be true or false",
    "int_type": "it should be an integer, in digits alone",
    "string_type": "it should be text; quotation marks make it so",
    "list_type": "it should be a list, as in [a, b]",
    "dict_type": "it should have keys, as in {key: value}",
    "invalid_key": "it has no key; decimals take a point, not a comma",
}


class Section(BaseModel):
    """A mapping without unknown keys."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class StepEntry(Section):
    """A function with its options."""

    model_config = ConfigDict(extra="allow")
    use: str
    """A built-in name (see `itemgaps list`), or `module:function` beside the study file."""


class MethodEntry(StepEntry):
    """A method with its options."""

    use: str = "direct_likelihood"
    """A built-in name, or `module:function`. An estimator needs none beside its `analysis`."""
    analysis: dict[str, Any] | None = None
    """Its own analysis. Without another `use`, these options amend those of the study's."""
    calibration: dict[str, Any] | None = None
    """Options that amend `model.calibration` for this method."""
    amputed: bool = True
    """False gives the method the complete data."""
    replications: Replications | None = None
    """Fewer replications than the study's, for a slow method."""
    batch_size: Replications | None = None
    """Replications in one job, in place of the study's."""


class ModelEntry(Section):
    """The analysis to come, as methods and analyses see it."""

    formula: str | None = None
    """A logistic mixed model, as in lme4."""
    calibration: dict[str, Any] | None = None
    """Calibrate the items in each replication, with these options."""
    recalibrate: bool = True
    """False keeps the items as calibrated before a method changed the scores."""


class ConstantEntry(Section):
    """A value that the report declares."""

    value: float
    fitted: str = ""
    """If the value was fitted to known results: to what, and why."""


class StudyFile(Section):
    """A simulation study for itemgaps."""

    title: str = ""
    aims: str = ""
    notes: list[str] = []
    seed: Seed = 1
    """All random numbers follow from it."""
    replications: Replications
    """Data sets in each condition."""
    batch_size: Replications = 500
    """Replications in one job. It changes no result."""
    intervals: Literal["t", "normal"] = "t"
    """95% intervals with Rubin's degrees of freedom, or of 1.96 standard errors."""
    constants: dict[str, ConstantEntry] = {}
    population: dict[str, Any] = {}
    """What generates the complete data."""
    amputation: Any = None
    """The mechanism that makes the gaps, or a list of them."""
    model: dict[str, Any] = {}
    methods: dict[str, Any] = {}
    """The ways of handling the gaps, by the labels that the report shows."""
    analysis: dict[str, Any] = {}
    """What is estimated from each data set, unless a method says otherwise."""
    item_sets: dict[str, Level | list[Level]] = {}
    """Items to summarise apart, as `NAME: [names, patterns or ranges such as 1:4]`."""
    factors: dict[str, list[Any] | dict[Level, dict[str, Any] | None]] = {}
    """`dotted.path: [values]`, or `name: {level: {dotted.path: value}}`."""
    exclude: list[dict[str, Any]] = []
    """Conditions to leave out, each as `{factor: level}`."""
    report: dict[str, Any] = {}


Entry = TypeVar("Entry", bound=Section)


def validate(kind: type[Entry], value: Any, where: str = "") -> Entry:
    """Check one mapping of a study file. `where` is its dotted path."""
    if not isinstance(value, dict):
        keys = ", ".join(kind.model_fields)
        found = "nothing" if value is None else reprlib.repr(value)
        named = isinstance(value, str) and issubclass(kind, StepEntry)
        hint = f" Write {{use: {value}}}." if named else ""
        raise InputError(
            f"{where or 'The file'} should have keys ({keys}), but holds {found}.{hint}"
        )
    if kind.model_config["extra"] == "forbid":
        refuse_unknown("key", value, kind.model_fields, where)
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise InputError(explain(error, where)) from None


@contextmanager
def prefixed(where: object = "", condition: str = "") -> Iterator[None]:
    """Say of a refusal where it lies, and in which condition."""
    try:
        yield
    except InputError as error:
        start = f"{where}: " if where else ""
        end = f"\n(In the condition {condition}.)" if condition else ""
        raise InputError(f"{start}{error}{end}") from None


def refuse_unknown(kind: str, given: Iterable[object], known: Collection[str], where: str) -> None:
    """Raise for the first of the `given` names that is not `known`."""
    for name in given:
        if name not in known:
            message = unknown(kind, name, known) if known else f"It has no {kind} {name!r}."
            raise InputError(f"{where}: {message}" if where else str(message))


def explain(error: ValidationError, where: str, skip: int = 0) -> str:
    """Pydantic's findings with their keys and values. `skip` drops the first parts of a key."""
    findings: dict[str, list[str]] = {}
    for finding in error.errors():
        parts = [str(part) for part in finding["loc"][skip:] if not _names_a_type(part)]
        key = ".".join(filter(None, [where, *parts]))
        if finding["type"].startswith("missing"):
            findings[f"{key} is missing"] = ["it is required"]
        else:
            reasons = findings.setdefault(f"{key} is {reprlib.repr(finding['input'])}", [])
            reasons.append(_reason(finding))
    return "\n".join(f"{key}: {', or '.join(why)}." for key, why in list(findings.items())[:5])


def _reason(finding: Mapping[str, Any]) -> str:
    """What is wrong with a value, in the terms of YAML."""
    kind, given = finding["type"], finding["input"]
    reason = _REASONS.get(kind) or finding["msg"].replace("Input should", "it should")
    percentage = isinstance(given, str) and given.endswith("%")
    if percentage or (kind == "less_than" and finding["ctx"]["lt"] == 1 and given > 1):
        return f"{reason} (write 15% as 0.15)"
    return reason


def _names_a_type(part: object) -> bool:
    """Pydantic puts the member of a union into the location."""
    text = str(part)
    return "[" in text or text.startswith("constrained-") or text in {"str", "int", "float", "bool"}
