"""Load `.pth` and `.pkl` files without running code from them."""

import pickle
import warnings
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmaad.errors import InputError

_DAMAGE = (pickle.UnpicklingError, zipfile.BadZipFile, RuntimeError, EOFError, LookupError, ValueError, OSError)
_HARMLESS = {
    ("_codecs", "encode"),
    ("collections", "OrderedDict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    *((f"numpy.{core}.multiarray", name) for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
    *((f"numpy.{core}.numeric", "_frombuffer") for core in ("core", "_core")),
}


def _allowing_numpy() -> Any:
    """torch before 2.5 has no way to allow NumPy's numbers and arrays."""
    if not hasattr(torch.serialization, "safe_globals"):
        return nullcontext()
    makers: list[Any] = [np.float64(0).__reduce__()[0], np.zeros(1).__reduce__()[0]]
    aliases = [(maker, f"numpy.{core}.multiarray.{maker.__name__}") for maker in makers for core in ("core", "_core")]
    dtypes = [type(np.dtype(code)) for code in "?bBhHiIlLqQefd"]
    return torch.serialization.safe_globals([np.ndarray, np.dtype, *dtypes, *aliases])


def load_pth(path: Path, kind: str, numpy: bool = True) -> Any:
    """With `weights_only=True`, onto the CPU. `kind` says what the file should be, as in "a model file"."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with _allowing_numpy() if numpy else nullcontext(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True)
    except _DAMAGE as error:
        old = numpy and not hasattr(torch.serialization, "safe_globals")
        hint = "; NumPy's arrays in it need torch 2.5" if old else ""
        raise InputError(
            f"{path}: is damaged, is not {kind}, or holds more than tensors and plain data{hint}"
        ) from error


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _HARMLESS:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return super().find_class(module, name)


def load_pkl(path: Path) -> Any:
    """Plain data and NumPy's arrays. Anything else is refused."""
    try:
        with path.open("rb") as stream:
            return _PlainUnpickler(stream).load()
    except _DAMAGE as error:
        raise InputError(f"{path}: is damaged, or holds more than plain data ({error})") from error


def check_info_files(dataset: Any) -> None:
    """MMDetection3D's datasets unpickle their info files freely, so refuse a config whose files would run code."""
    if not isinstance(dataset, dict):
        return
    for inner in [dataset.get("dataset"), *dataset.get("datasets", ())]:
        check_info_files(inner)
    names = dataset.get("ann_files") or dataset.get("ann_file") or ()
    for name in [names] if isinstance(names, str) else names:
        if Path(name).suffix in (".pkl", ".pickle") and not dataset.get("backend_args"):
            if not (path := Path(dataset.get("data_root") or "", name)).is_file():
                raise InputError(
                    f"{path}: no such file. MMDetection3D's tools/create_data.py makes it, beside the folders "
                    "points/, semantic_mask/ and instance_mask/"
                )
            load_pkl(path)
