"""Checkpoints hold tensors and plain data only. They are written atomically, and loading one runs no code."""

import io
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmaad.datasets.inert import load_pth
from mmaad.errors import InputError
from mmaad.io.atomic import write_bytes


def plain(value: Any) -> Any:
    """The same data in built-in containers, with NumPy's values as Python's."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return (tuple if isinstance(value, tuple) else list)(map(plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


def save_weights(content: Mapping[str, Any], path: Path) -> None:
    buffer = io.BytesIO()  # torch reports a full disk as a RuntimeError that does not name the file
    torch.save(plain(content), buffer)
    write_bytes(path, buffer.getvalue())


def load_weights(path: Path, foreign: bool = False) -> dict[str, Any]:
    """`foreign` also allows NumPy's numbers and arrays, in which other projects store scores."""
    if not isinstance(content := load_pth(path, "a model file", numpy=foreign), dict):
        raise InputError(f"{path}: is not a model file")
    return content
