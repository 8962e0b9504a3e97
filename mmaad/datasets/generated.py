"""Save a generated scene."""

from pathlib import Path

import numpy as np

from mmaad.io.columns import RETURNS, RGB, XYZ
from mmaad.io.formats.las import LasFile
from mmaad.io.scan import Scan


def write_generated(path: Path, scan: Scan, codes: np.ndarray, instances: np.ndarray) -> None:
    """As LAS or LAZ, to the millimetre, with the true classes and the extra field `instance`."""
    columns = {**dict(zip(XYZ, scan.xyz.T)), "classification": codes, "instance": instances.astype(np.uint16)}
    for channel, names in (("rgb", RGB), ("returns", RETURNS), ("intensity", ["intensity"])):
        if channel in scan.channels:
            columns.update(zip(names, scan.channels[channel].reshape(len(scan), -1).T))
    LasFile.write_new(path, columns, step=0.001)
