"""NumPy's `.npy`: an (N, C) array, or a structured one whose fields are named."""

from pathlib import Path

import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import replacing
from mmaad.io.columns import Columns, find_roles, name_columns
from mmaad.io.formats.base import Header, ScanFile, max_code
from mmaad.io.formats.records import native, with_fields


def _save(target: Path, array: np.ndarray) -> None:
    with replacing(target) as partial, partial.open("wb") as stream:
        np.save(stream, array)


class NpyFile(ScanFile):
    def _array(self) -> np.ndarray:
        try:
            array = np.lib.format.open_memmap(self.path, "r")
        except (ValueError, EOFError) as error:
            raise InputError(f"{self.path}: is truncated, or not an array of numbers ({error})") from error
        if not (
            array.ndim == 1
            if array.dtype.names
            else array.ndim == 2 and array.shape[1] >= 3 and array.dtype.kind in "iuf"
        ):
            raise InputError(f"{self.path}: holds {array.dtype} of shape {array.shape}, not (N, 3 or more) numbers")
        return array

    def _read_header(self) -> Header:
        array = self._array()
        kind = array.dtype
        if kind.names:
            names = [name for name in kind.names if kind[name].kind in "iuf"]
            classes = find_roles(names).get("classification")
            return Header("NumPy", len(array), names, max_code(kind[classes] if classes else None))
        names = name_columns(self.path, array[:: 1 + len(array) // 5000], self.given_columns) if len(array) else []
        return Header("NumPy", len(array), names, max_code(kind))

    def _load(self) -> Columns:
        array = np.array(self._array())
        return native(array) if array.dtype.names else dict(zip(self.header.names, array.T))

    def write(self, target: Path, changes: Columns) -> None:
        array = self._array()
        if array.dtype.names:
            _save(target, with_fields(array, changes))
        else:
            _save(target, np.column_stack(list({**dict(zip(self.header.names, array.T)), **changes}.values())))

    @classmethod
    def write_new(cls, target: Path, columns: Columns) -> None:
        _save(target, with_fields(None, columns))
