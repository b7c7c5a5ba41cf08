"""What a source file says once its comments, docstrings and layout are set aside."""

import ast
import re
from functools import lru_cache
from pathlib import Path

from itemgaps.study.encoding import content_digest, digest

_R_TOKEN = re.compile(
    r"""
    [rR](?P<quote>["'])(?P<dashes>-*)(?:\(.*?\)|\[.*?\]|\{.*?\})(?P=dashes)(?P=quote)  # raw text
    | (?P<mark>["'`])(?:\\.|(?!(?P=mark)).)*(?P=mark)  # text, or a name in backticks
    | %[^%\n]*%  # an operator, which may hold any character
    | \#[^\n]* | \n | [\w.]+ | [-+*/^<>=!&|:]+ | \S
    """,
    re.VERBOSE | re.DOTALL,
)


def is_r(file: str | Path) -> bool:
    return str(file).lower().endswith(".r")


def code_digest(*files: Path) -> str:
    """A digest of what these files do. Any but Python's and R's count byte for byte."""
    return digest([_digest_of(file) for file in files])


def _digest_of(file: Path) -> str:
    if file.suffix == ".py":
        return _python_digest(file.read_bytes())
    return digest(r_tokens(file)) if is_r(file) else content_digest(file)


@lru_cache(maxsize=1024)
def _python_digest(source: bytes) -> str:
    return digest(ast.dump(python_tree(source)))


@lru_cache(maxsize=1024)
def python_tree(source: bytes) -> ast.Module:
    """A module without the text that stands alone as a statement."""
    tree = ast.parse(source)
    blocks: list[ast.AST] = [tree]
    for block in blocks:
        if body := getattr(block, "body", None):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
            blocks += body
    return tree


def _is_docstring(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
    return False


def r_tokens(file: Path) -> list[str]:
    """The words, texts and signs of an R file, with the line ends that part them."""
    tokens: list[str] = []
    for match in _R_TOKEN.finditer(file.read_text("utf-8-sig", errors="surrogateescape")):
        blank_line = match[0] == "\n" and tokens[-1:] in ([], ["\n"])
        if not (blank_line or match[0].startswith("#")):
            tokens.append(match[0])
    return tokens[:-1] if tokens[-1:] == ["\n"] else tokens
