"""Where and how a scan's prediction is written."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from mmaad.errors import InputError
from mmaad.io.columns import RGB, XYZ, Columns, find_roles
from mmaad.io.files import FORMATS
from mmaad.io.formats.base import ScanFile
from mmaad.io.formats.kitti import KittiFile
from mmaad.io.formats.las import LasFile
from mmaad.io.scan import Scan

WRITABLE = ("las", "laz", "ply", "pcd", "xyz", "txt", "csv", "npy")


@dataclass(frozen=True)
class Output:
    """A scan's prediction in `folder`: in its own format and class field, unless others are given."""

    source: ScanFile
    folder: Path
    format: str | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        if self.format and self.format.lower().lstrip(".") not in WRITABLE:
            raise InputError(f"--format must be one of {', '.join(WRITABLE)}, not {self.format!r}")

    @property
    def path(self) -> Path:
        name = Path(self.source.output_name)
        name = name.with_suffix(f".{self.format.lower().lstrip('.')}") if self.format else name
        return self.folder / PurePosixPath(self.source.name).with_name(name.name)

    @property
    def _writer(self) -> type[ScanFile]:
        return FORMATS.get(self.path.suffix.lower(), KittiFile)

    @property
    def _converts(self) -> bool:
        """Whether the file is made anew, and not as a copy."""
        changes_suffix = self.path.suffix.lower() != self.source.path.suffix.lower()
        return not isinstance(self.source, self._writer) or (
            changes_suffix and self._writer not in (LasFile, KittiFile)
        )

    def check(self, highest_code: int) -> None:
        """Refuse what could not be written. A class code is never wrapped."""
        source = self.source
        if self.field is not None:
            if not re.fullmatch(r"[A-Za-z]\w{0,30}", self.field, re.ASCII) or self.field == "confidence":
                raise InputError(f"--field takes a name of letters, digits and underscores, not {self.field!r}")
            if source.column_for(self.field) in source.header.names or set(find_roles([self.field])) - {
                "classification"
            }:
                raise InputError(f"{source.path}: has a field like {self.field!r} already; choose another --field")
            if self._writer is KittiFile:
                raise InputError(f"{source.path}: a .label has no fields; add --format, or drop --field")
        elif self._converts:
            check_code(highest_code, 255 if self._writer is LasFile else 0xFFFF, self.path, "this format")
        else:
            check_code(highest_code, source.header.max_code, source.path, source.header.format)
        if self._converts:
            source.check_limit(source.header.count)

    def write(self, codes: np.ndarray, confidence: np.ndarray | None) -> None:
        source, changes = self.source, {self.field or "classification": codes}
        changes.update({} if confidence is None else {"confidence": confidence})
        if not self._converts:
            source.write(self.path, {source.column_for(name): values for name, values in changes.items()})
            return
        by_role = {name: role for role, name in source.roles.items()}
        held = source.read_columns(source.header.names)
        columns: Columns = {by_role.get(name, name.removeprefix("scalar_")): values for name, values in held.items()}
        if set(RGB) <= columns.keys():
            rgb = np.column_stack([columns[colour] for colour in RGB])
            columns.update(zip(RGB, Scan(rgb, {"rgb": rgb}).colour().T))
        self._writer.write_new(self.path, {**{axis: columns[axis] for axis in XYZ}, **columns, **changes})


def check_code(code: int, limit: int, path: Path, holder: str) -> None:
    if code > limit:
        raise InputError(f"{path}: {holder} holds class codes up to {limit}, and cannot hold {code}")
