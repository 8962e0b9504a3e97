"""Label a few hundred points of a 3D scan and get every point classified.

The names below are imported on first use, so that light commands never import torch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "InputError": "mmaad.errors",
    "quiet": "mmaad.console",
    "config_path": "mmaad.engine.configs",
    "demo": "mmaad.apis.demo",
    "evaluate": "mmaad.apis.evaluate",
    "inspect": "mmaad.apis.inspect",
    "label": "mmaad.apis.label",
    "load": "mmaad.apis.model",
    "predict": "mmaad.apis.predict",
    "recommend": "mmaad.apis.recommend",
    "show": "mmaad.apis.show",
    "simulate": "mmaad.apis.simulate",
    "train": "mmaad.apis.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mmaad' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
