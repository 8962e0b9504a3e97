"""Fill a config in from its scans.

A config for scans has a `data` block, and refers to it with strings such as "data.voxel_size". Resolving
measures what the block leaves as None, replaces those strings, and gives an ordinary config. A block that names a
`benchmark` has nothing to measure, and may hold any key that the config refers to.
"""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import Config

from mmaad.console import counted, say
from mmaad.datasets.benchmarks import benchmark_named
from mmaad.datasets.labels import load_labels
from mmaad.datasets.pipeline import Pipeline
from mmaad.datasets.pool import varied_pool
from mmaad.datasets.scenes import read_scenes
from mmaad.datasets.survey import survey
from mmaad.engine.checkpoints import plain
from mmaad.errors import InputError
from mmaad.io.classes import describe_class
from mmaad.io.files import ScanFile, find_scans
from mmaad.io.scan import Scan
from mmaad.registry import MODELS, build_part

_PATHS = ("scans", "labels", "val_scans", "val_anchors")
_SETTINGS = (*_PATHS, "classes", "reading", "size", "voxel_size", "radius", "channels")
_MANY_LABELS = 3000
_RADIUS_IN_VOXELS = 2.5  # as PointNeXt has it on S3DIS and on ScanNet


def _substitute(value: Any, facts: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _substitute(item, facts) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_substitute(item, facts) for item in value)
    if isinstance(value, str) and value.startswith("data.") and value[5:] in facts:
        return copy.deepcopy(facts[value[5:]])
    return value


def _absolute(places: Any) -> Any:
    if isinstance(places, str | os.PathLike):
        return str(Path(places).absolute())
    return places and [_absolute(place) for place in places]


def _measure_labels(files: Sequence[ScanFile], data: Mapping[str, Any]) -> dict[str, Any]:
    labels = load_labels(files, Path(data["labels"]) if data["labels"] else None, data["classes"])
    points, count = sum(file.header.count for file in files), int(labels.counts().sum())
    share = f"{100 * count / points:.3g}%"
    say(f"{counted(len(files), 'scan')}, {counted(points, 'point')}, {counted(count, 'label')} ({share})")
    say(f"Labels a class: {labels.describe()}")
    if free := [describe_class(code, labels.table.name(code)) for code in labels.table.freely_coded]:
        say(f"Free codes were given to: {', '.join(free)}")
    labels.table.save()
    return {"codes": labels.codes, "names": labels.names, "label_counts": labels.counts().tolist()}


def _measure(data: Mapping[str, Any], supervised: bool) -> dict[str, Any]:
    """The classes, channels and sizes for the scans and labels in `data`, which are checked and reported."""
    if not data["scans"]:
        raise InputError("no scans to train on: set data.scans, as in --cfg-options data.scans=scans/")
    files = find_scans(data["scans"], **(data["reading"] or {}))
    classes = _measure_labels(files, data) if supervised else {}
    found = survey(scene.scan for scene in read_scenes(varied_pool(files)))
    voxel_size = data["voxel_size"] or found.voxel_size
    channels = found.channels if data["channels"] is None else data["channels"]
    return {
        **classes,
        "channels": [name for name in ([channels] if isinstance(channels, str) else channels) if name],
        "voxel_size": voxel_size,
        "radius": data["radius"] or round(_RADIUS_IN_VOXELS * voxel_size, 6),
    }


def _class_facts(info: Mapping[str, Any]) -> dict[str, Any]:
    counts = np.array(info.get("label_counts") or [1] * len(info["codes"]))  # a benchmark's model has no counts
    weights = counts**-0.5
    return {
        "classes": [
            code if name == str(code) else f"{name}={code}" for code, name in zip(info["codes"], info["names"])
        ],
        "num_classes": len(counts),
        "class_weight": (weights * counts.sum() / (weights @ counts)).round(4).tolist(),
    }


def _input_width(config: Mapping[str, Any]) -> int:
    """The feature columns that the transforms make, found by running them on one point."""
    scan = Scan(np.zeros((1, 3)), {"rgb": np.zeros((1, 3)), "intensity": np.zeros(1), "returns": np.ones((1, 2))})
    steps = [*config["prepare"], *config["test_pipeline"][:-1]]
    return int(Pipeline(steps)({"scan": scan})["points"].shape[1]) - 3


def _refers_to(settings: Mapping[str, Any], key: str) -> bool:
    return _substitute(settings, {key: 0}) != settings


def _scan_facts(
    settings: dict[str, Any], data: Mapping[str, Any], metainfo: Mapping[str, Any] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `metainfo`, and the value of each key that the config may refer to."""
    if unknown := data.keys() - set(_SETTINGS):
        raise InputError(f"data.{unknown.pop()}: is not a setting; there are {', '.join(_SETTINGS)}")
    info = dict(metainfo or _measure(data, supervised=_refers_to(settings, "num_classes")))
    facts = {**{key: _absolute(data[key]) for key in _PATHS}, **info, **(_class_facts(info) if "codes" in info else {})}
    facts["reading"] = data["reading"]
    if sizes := settings.pop("sizes", None):
        large = torch.cuda.is_available() or sum(info["label_counts"]) >= _MANY_LABELS
        if info.setdefault("size", data["size"] or ("large" if large else "small")) not in sizes:
            raise InputError(f"data.size: must be one of {', '.join(sizes)}")
        facts.update(sizes[info["size"]])
    return info, facts


def _benchmark_facts(settings: dict[str, Any], data: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    if unused := [
        k for k, v in data.items() if v not in (None, False) and k != "radius" and not _refers_to(settings, k)
    ]:
        raise InputError(f"data.{unused[0]}: is not a setting of this config")
    benchmark = benchmark_named(data["benchmark"])
    info = {"channels": list(benchmark.channels), "voxel_size": data["voxel_size"], "radius": data["radius"]}
    if _refers_to(settings, "num_classes"):
        info.update(codes=benchmark.codes, names=list(benchmark.classes))
    paths = {key: _absolute(data.get(key)) for key in ("root", "scene_list", *_PATHS)}
    return info, {**data, **paths, **info, "num_classes": len(benchmark.classes)}


def resolve(config: Config, metainfo: Mapping[str, Any] | None = None) -> Config:
    """The ordinary config that `config` stands for. One without a `data` block is returned as it is.

    With a trained model's `metainfo`, nothing is measured, and the training scans are not needed.
    """
    if "data" not in config:
        return config
    settings = plain(config.to_dict())
    data = {**dict.fromkeys(_SETTINGS), **settings.pop("data")}
    if _substitute(settings, data) == settings:
        raise InputError("this config is already resolved, so `data` has no effect; set the keys where they are used")
    for key in ("voxel_size", "radius"):
        if data[key] is not None and not (isinstance(data[key], int | float) and data[key] > 0):
            raise InputError(f"data.{key}: must be a positive length in metres, not {data[key]!r}")
    info, facts = _benchmark_facts(settings, data) if "benchmark" in data else _scan_facts(settings, data, metainfo)
    settings = _substitute(settings, facts)
    if "model" not in settings:
        return Config(settings)
    settings["prepare"] = settings["train_dataloader"]["dataset"]["prepare"]
    settings = _substitute(settings, {"in_channels": _input_width(settings)})
    geometry = build_part(MODELS, settings["model"]["backbone"]).geometry
    settings = _substitute(settings, {"geometry": asdict(geometry), "shuffle": geometry.sampler != "grid"})
    radii = ", ".join(f"{geometry.radius * 2**step:g}" for step in range(len(geometry.strides)))
    radii = f"radii {radii} m; " if radii and geometry.sampler != "random" else ""
    say(f"Voxel {info['voxel_size']:g} m; {radii}channels: {', '.join(info['channels']) or 'none'}")
    for loop in ("val", "test"):
        if not (settings.get(f"{loop}_dataloader") or {}).get("dataset", {}).get("scans", True):
            settings.update({f"{loop}_{part}": None for part in ("dataloader", "cfg", "evaluator")})
    return Config({**settings, "metainfo": info})
