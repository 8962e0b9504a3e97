"""Units and the coordinate system, from a LAS header."""

from pathlib import Path

import laspy

from mmaad.errors import InputError
from mmaad.io.formats.base import Frame

_MODEL, _HORIZONTAL, _VERTICAL, _GEOGRAPHIC = 1024, 3076, 4099, 2  # GeoTIFF's keys, and a value of the first
_METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # in a metre, a foot and a US survey foot
REPROJECT = "project it into metres or feet first, for example with PDAL's filters.reprojection"


def frame_of(header: laspy.LasHeader, path: Path) -> Frame:
    """Heights are in the horizontal unit unless the file says otherwise. Degrees are refused."""
    keys = {key.id: key.value_offset for record in header.vlrs.get("GeoKeyDirectoryVlr") for key in record.geo_keys}
    crs = None
    if any(record.user_id == "LASF_Projection" for record in [*header.vlrs, *(header.evlrs or [])]):
        from pyproj.exceptions import CRSError

        try:
            crs = header.parse_crs()
        except CRSError:
            crs = None
    in_range = abs(header.mins[:2]).max() <= 360 and abs(header.maxs[:2]).max() <= 360
    if crs is not None and crs.is_geographic and not in_range:  # only the datum of a projection that it does not name
        crs = None
    if in_range and (crs.is_geographic if crs else keys.get(_MODEL) == _GEOGRAPHIC):
        raise InputError(f"{path}: has its coordinates in degrees; {REPROJECT}")
    axes = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    across = _METRES.get(keys.get(_HORIZONTAL, 0)) or (axes[0] if axes else 1.0)
    up = axes[2] if axes[2:] else _METRES.get(keys.get(_VERTICAL, 0), across)
    name = crs and (crs.name if crs.name not in ("unknown", "unnamed") else crs.to_wkt())
    shared = name if crs and not crs.is_engineering else None
    return Frame((across, across, up), shared, (*header.mins[:2].tolist(), *header.maxs[:2].tolist()))
