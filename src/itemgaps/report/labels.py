"""Readable labels for the names in study files and results. Pages and figures take them from here.

`given` holds a study's own labels. They replace a whole name, or a variable or level within one.
"""

import re
from collections.abc import Mapping

Labels = Mapping[str, str]

_JOINT = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_MUTE_LEVELS = {"true", "false", "yes", "no", "on", "off", "low", "high", "small", "large"}
_WORDS = {
    "n": "size",
    "sd": "SD",
    "se": "SE",
    "icc": "ICC",
    "mcar": "MCAR",
    "mar": "MAR",
    "mnar": "MNAR",
    "irt": "IRT",
    "wle": "WLE",
    "eap": "EAP",
    "jk": "jackknife",
}
_PHRASES = {"two_way": "two-way mean", "two_way_error": "two-way mean with error"}


def in_plain(name: str, given: Labels | None = None) -> str:
    """The name of a function, an option, a factor or a level: "direct likelihood"."""
    if label := (given or {}).get(name) or _PHRASES.get(name):
        return label
    if variance := re.fullmatch(r"var_(\w[\w:]*)", name):
        return f"{in_plain(variance[1], given)} variance"
    return " ".join(_WORDS.get(word, word) for word in _JOINT.split(name))


def function_label(use: str) -> str:
    """A function as a study file names it, without its module."""
    return in_plain(use.rpartition(":")[2])


def factor_label(factor: str, given: Labels | None = None) -> str:
    """A factor, of which a dotted path keeps only its last part."""
    return (given or {}).get(factor) or in_plain(factor.rpartition(".")[2], given)


def parameter_label(name: str, given: Labels | None = None) -> str:
    """ "person variance" for `var_person`, and "mean, sex: girl" for `mean[sex=girl]`.

    The names of a user's columns stay as they are.
    """
    given = given or {}
    if name in given:
        return given[name]
    if not (parts := re.fullmatch(r"(\w+)\[(.+)\]", name)):
        if name.startswith("var_"):
            return in_plain(name, given)
        return " × ".join(given.get(term, term) for term in re.split(r"(?<=\S):(?=\S)", name))
    statistic, subject = parts.groups()
    words = re.sub(r"[^\s=,;]+", lambda word: given.get(word[0], word[0]), subject)
    return f"{in_plain(statistic, given)}, {words.replace('=', ': ').replace(' - ', ' − ')}"


def in_prose(docstring: str) -> str:
    """A docstring without the marks of code."""
    return re.sub(r"\w+_\w+", lambda name: in_plain(name[0]), docstring.replace("`", ""))


def in_words(levels: Mapping[str, str], given: Labels | None = None) -> str:
    """A condition's name. A level that means nothing by itself keeps its factor's name."""
    return ", ".join(_phrase(*pair, given or {}) for pair in levels.items()) or "All"


def _phrase(factor: str, level: str, given: Labels) -> str:
    name = factor_label(factor, given)
    if level in given:
        return given[level]
    if name.endswith(" percent"):
        return f"{level}% {name.removesuffix(' percent')}"
    if level.lower() in ("none", "null"):
        return f"no {name}"
    if level.isdigit() and name.endswith("s"):
        return f"{level} {name}"
    speaks = len(level) > 1 and level[0].isalpha() and level.lower() not in _MUTE_LEVELS
    return in_plain(level) if speaks else f"{name} {in_plain(level)}"
