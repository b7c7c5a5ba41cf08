"""Study files as YAML 1.2, in which `no` is text and `1e-3` a number."""

import re
import sys
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner

from itemgaps.errors import InputError

# All else is text, so that an id such as 010 or a date keeps its form.
_PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
_RULES = [(f"tag:yaml.org,2002:{t}", re.compile(f"({r})$")) for t, r in _PLAIN_VALUES.items()]
_FIXES = {
    r"'\t'": " Indent with spaces, not tabs.",
    "but got '['": ' Quote a name that holds brackets, as in ["b[1]"].',
    "mapping values": " Check its indentation, and quote any text that holds a colon.",
}


class _Resolver(VersionedResolver):
    versioned_resolver: Any = {None: _RULES}  # noqa: RUF012


class _Scanner(Scanner):
    def scan_plain(self) -> Any:
        """Leave the colon in `{a:, b:[1]}` to mark a value. The library puts it into the key."""
        token = super().scan_plain()
        if self.flow_level and len(token.value) > 1 and token.value.endswith(":"):
            token.value = token.value[:-1]
            self.reader.pointer -= 1
        return token


class _Constructor(SafeConstructor):
    def flatten_mapping(self, node: Any) -> None:
        """Refuse a repeated key here, since the library lets it pass beside a `<<`."""
        if node.merge is None:
            texts = [key.value for key, _ in node.value]
            for position, (key, _) in enumerate(node.value):
                if key.value in texts[:position]:
                    problem = f"the key {key.value!r} is given twice"
                    raise DuplicateKeyError(problem=problem, problem_mark=key.start_mark)
        super().flatten_mapping(node)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Resolver, yaml.Constructor = _Scanner, _Resolver, _Constructor
    return yaml


def read_yaml(path: Path) -> Any:
    """The one document of a file."""
    try:
        return _yaml().load(path.read_bytes())
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        hint = "".join(fix for words, fix in _FIXES.items() if words in str(error.problem))
        raise InputError(f"Line {line} is not valid YAML: {error.problem}.{hint}") from None
    except YAMLError:
        raise InputError("This is not a YAML file in UTF-8.") from None


def yaml_text(content: Any) -> str:
    """What `read_yaml` reads as `content`, with a line for each value."""
    yaml, text = _yaml(), StringIO()
    yaml.default_flow_style, yaml.width = False, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(content, text)
    return text.getvalue()
