"""The JSON Schema of study files, with the options of everything built in, for editors."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from itemgaps.catalog import BUILT_IN
from itemgaps.study.spec.report import Report
from itemgaps.study.spec.schema import MethodEntry, ModelEntry, StepEntry, StudyFile
from itemgaps.study.spec.steps import CALIBRATION, option_adapter, option_parameters

Schema = dict[str, Any]
_NULL = {"type": "null"}


def json_schema() -> Schema:
    """No option is required here, since a factor may supply it."""
    schema = StudyFile.model_json_schema()
    definitions = schema["$defs"]
    for kind in BUILT_IN:
        definitions[kind] = _step(kind, definitions)
    step = {kind: {"$ref": f"#/$defs/{kind}"} for kind in BUILT_IN}
    model = ModelEntry.model_json_schema()
    calibration = _options("calibration", resolve_name(CALIBRATION), definitions)
    for holder in (model, definitions["method"]):
        holder["properties"]["calibration"]["anyOf"] = [_closed(calibration), _NULL]
    definitions["method"]["properties"]["analysis"]["anyOf"] = [step["analysis"], _NULL]
    mechanisms = {"type": "array", "items": {"anyOf": [step["mechanism"], _NULL]}}
    report = Report.model_json_schema()
    definitions |= report.pop("$defs")
    sections = {
        "population": step["population"],
        "amputation": {"anyOf": [step["mechanism"], mechanisms, _NULL]},
        "model": model,
        "methods": {"additionalProperties": step["method"]},
        "analysis": step["analysis"],
        "report": report,
    }
    for name, section in sections.items():
        schema["properties"][name] |= section
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _step(kind: str, definitions: Schema) -> Schema:
    entry = (MethodEntry if kind == "method" else StepEntry).model_json_schema()["properties"]
    use = entry["use"] | {"anyOf": [{"enum": list(BUILT_IN[kind])}, {"pattern": ":"}]}
    cases = [
        {
            "if": {"properties": {"use": {"const": name}}, "required": ["use"]},
            "then": _closed(
                dict.fromkeys(entry, True) | _options(kind, resolve_name(home), definitions)
            ),
        }
        for name, home in BUILT_IN[kind].items()
    ]
    return {"type": "object", "properties": entry | {"use": use}, "allOf": cases}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _options(kind: str, function: Callable[..., Any], definitions: Schema) -> Schema:
    options = {}
    for name in option_parameters(kind, function)[0]:
        schema = option_adapter(function, name).json_schema()
        definitions |= schema.get("$defs", {})
        [options[name]] = schema["prefixItems"]
    return options
