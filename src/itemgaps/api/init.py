"""A study to start from."""

import json
import re
from importlib.resources import files
from pathlib import Path

from itemgaps.errors import InputError, unknown
from itemgaps.study.run.launch import ROOT
from itemgaps.study.spec.json_schema import json_schema


def init(folder: str | Path | None = None, *, from_: str | None = None) -> Path:
    """Write a commented study, a method of its own and the schema. Returns the study's path.

    `from_` names a built-in study to copy instead, by default into a folder of its name.
    """
    texts = _built_in(from_) if from_ else _starter()
    if not (folder := folder or from_):
        raise InputError("Name a folder for the study.")
    for name in (*texts, "study.schema.json"):
        if (path := Path(folder, name)).exists():
            raise InputError(f"{path} exists already. Choose another folder.")
    texts["study.schema.json"] = json.dumps(json_schema(), indent=1) + "\n"
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with Path(folder, name).open("x", encoding="utf-8") as file:
            file.write(text)
    return Path(folder, "study.yaml")


def _starter() -> dict[str, str]:
    starter = files("itemgaps.study") / "starter"
    return {name: (starter / name).read_text("utf-8") for name in ("study.yaml", "my_method.py")}


def _built_in(name: str) -> dict[str, str]:
    studies = {path.stem: path for path in sorted(ROOT.glob("workflow/studies/*.yaml"))}
    if name not in studies:
        raise unknown("study", name, studies)
    text = re.sub(r"^# yaml-language-server:.*\n", "", studies[name].read_text("utf-8"))
    return {"study.yaml": f"# yaml-language-server: $schema=study.schema.json\n{text}"}
