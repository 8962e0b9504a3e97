"""Checkpoints hold tensors and plain data only. They are written atomically, and loading one runs no code."""

import io
import pickle
import warnings
import zipfile
from collections import deque
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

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


def _allowing_numpy() -> Any:
    """Other projects store scores as NumPy numbers. torch before 2.5 has no way to allow them."""
    if not hasattr(torch.serialization, "safe_globals"):
        return nullcontext()
    makers: list[Any] = [np.float64(0).__reduce__()[0], np.zeros(1).__reduce__()[0]]
    aliases = [(maker, f"numpy.{core}.multiarray.{maker.__name__}") for maker in makers for core in ("core", "_core")]
    dtypes = [type(np.dtype(code)) for code in "?bBhHiIlLqQfd"]
    return torch.serialization.safe_globals([np.ndarray, np.dtype, *dtypes, *aliases])


def load_weights(path: Path, foreign: bool = False) -> dict[str, Any]:
    """Load with `weights_only=True`, onto the CPU. `foreign` also allows NumPy's numbers and arrays."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with _allowing_numpy() if foreign else nullcontext(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        RuntimeError,
        EOFError,
        LookupError,
        ValueError,
        OSError,
    ) as error:
        raise InputError(
            f"{path}: is damaged, is not a model file, or holds more than tensors and plain data"
        ) from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: is not a model file")
    return content
