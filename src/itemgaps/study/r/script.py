"""What an R file's text gives away: the files that it reads, its packages and its comments."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from itemgaps.study.code import is_r, r_tokens
from itemgaps.study.named_files import files_named, texts_in

_PACKAGE = r"[\"'`]?([A-Za-z][A-Za-z0-9.]*)[\"'`]?"
_QUALIFIED = re.compile(rf"(?<!\S){_PACKAGE} :::? ")
_ATTACHED = re.compile(rf"\b(?:library|require|loadNamespace) \( (?:package = )?{_PACKAGE}")
_OPTIONAL = re.compile(rf"\brequireNamespace \( (?:package = )?{_PACKAGE}")


def files_read(script: Path, options: object, folder: Path) -> list[Path]:
    """The script, and the R and data files that it or its `options` name, directly or not."""
    found, texts = [script], set(texts_in(options))
    for file in found:
        if is_r(file):
            texts.update(_texts(file))
            named = files_named(texts, {folder, file.parent})
            found += [path for path in dict.fromkeys(map(Path.resolve, named)) if path not in found]
    return found


def _texts(script: Path) -> Iterator[str]:
    return (token[1:-1] for token in r_tokens(script) if token[0] in "\"'")


def code_of(files: Iterable[Path]) -> str:
    """The R code among these files, without comments and with one space between tokens."""
    return " ".join(token for file in filter(is_r, files) for token in r_tokens(file))


def packages(code: str) -> list[str]:
    """All that the code names."""
    return sorted(
        {name for form in (_QUALIFIED, _ATTACHED, _OPTIONAL) for name in form.findall(code)}
    )


def needed_packages(code: str) -> list[str]:
    """Those used as in `mice::complete`, unless the code first asks whether they are there."""
    bare = re.sub(r"""(["'])(?:\\.|(?!\1).)*\1""", "", code, flags=re.DOTALL)
    return sorted(set(_QUALIFIED.findall(bare)) - set(_OPTIONAL.findall(code)))


def comment_on(script: Path, name: str) -> str:
    """The comment just above a function's definition."""
    above = rf"((?:^#.*\n)+)^{re.escape(name)}\s*(?:<-|=)"
    match = re.search(above, script.read_text("utf-8-sig", errors="replace"), re.MULTILINE)
    return re.sub(r"^#+'? *", "", match[1], flags=re.MULTILINE) if match else ""
