"""A study to start from."""

import json
from importlib.resources import files
from pathlib import Path

from itemgaps.errors import InputError
from itemgaps.study.spec.json_schema import json_schema


def init(folder: str | Path) -> Path:
    """Write a commented study, a method of its own and the schema. Returns the study's path."""
    starter = files("itemgaps.study") / "starter"
    texts = {name: (starter / name).read_text("utf-8") for name in ("study.yaml", "my_method.py")}
    for name in (*texts, "study.schema.json"):
        if (path := Path(folder, name)).exists():
            raise InputError(f"{path} exists already. Choose another folder.")
    texts["study.schema.json"] = json.dumps(json_schema(), indent=1) + "\n"
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with Path(folder, name).open("x", encoding="utf-8") as file:
            file.write(text)
    return Path(folder, "study.yaml")
