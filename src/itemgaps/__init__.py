"""Missing data in educational tests. Each name is imported on first use."""

from importlib import import_module
from typing import Any

_HOME = {
    "advise": "api.advise",
    "calibrate": "api.calibrate",
    "describe": "api.describe",
    "example": "api.example",
    "fit": "api.fit",
    "impute": "api.impute",
    "init": "api.init",
    "list": "api.listing",
    "pv": "api.pv",
    "replay": "api.replay",
    "reproduce": "api.reproduce",
    "run": "api.run",
    "summarise": "api.summarise",
    "rubin": "inference.rubin",
    "Dataset": "data.dataset",
    "Factor": "data.dataset",
    "SamplingDesign": "data.sampling",
    "Estimates": "data.estimates",
    "Truth": "data.truth",
    "InputError": "errors",
    "Model": "models.model",
}
__all__ = [name for name in _HOME if name != "list"]  # `import *` must not hide the built-in


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'itemgaps' has no attribute {name!r}")
    return getattr(import_module(f"itemgaps.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOME)
