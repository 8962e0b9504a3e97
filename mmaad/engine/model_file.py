"""The model file: weights, and under `meta["mmaad"]` all else that prediction needs.

Checkpoints of runs on scans have the same entry, so they are model files too.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.registry import Registry

import mmaad
from mmaad.engine.checkpoints import load_weights, plain
from mmaad.errors import InputError
from mmaad.registry import MODELS, TRANSFORMS

FORMAT_VERSION = 1
_LOCAL = {
    "scans",
    "labels",
    "anchors",
    "root",
    "scene_list",
    "work_dir",
    "load_from",
    "init_cfg",
}  # the trainer's paths


def _portable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _portable(item) for key, item in value.items() if key not in _LOCAL}
    return [_portable(item) for item in value] if isinstance(value, list) else value


def describe_model(config: Mapping[str, Any]) -> dict[str, Any]:
    """The `meta["mmaad"]` entry for a resolved config. Its `metainfo` has the class table and the channels."""
    return {"format_version": FORMAT_VERSION, "version": mmaad.__version__, "config": _portable(plain(config))}


def _nested(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        yield value
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ():
        yield from _nested(item)


def _check_names(config: Any, registry: Registry, path: Path) -> None:
    """MMEngine would import and call any dotted name, so a file may name registered components only."""
    registry.import_from_location()
    for part in _nested(config):
        if keys := part.keys() & {"_scope_", "init_cfg"}:
            raise InputError(f"{path}: holds the key {keys.pop()!r}, which a model file may not")
        if "type" in part and str(part["type"]).removeprefix("mmaad.") not in registry.module_dict:
            raise InputError(
                f"{path}: needs {part['type']!r}, which is not registered with mmaad; import its package first"
            )


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A model file's config and weights. Its model and its transforms for prediction are safe to build."""
    content = load_weights(path)
    try:
        entry = content["meta"]["mmaad"]
        if entry["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: was written by the newer mmaad {entry['version']}; upgrade mmaad")
        config = entry["config"]
        _check_names(config["model"], MODELS, path)
        _check_names([config["prepare"], config["test_pipeline"]], TRANSFORMS, path)
        return config, content["state_dict"]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: is not an mmaad model file") from error
