"""ScanNet v2 (Dai et al., 2017), with its data-efficient benchmark. Class codes are NYU40's."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from mmaad.datasets.benchmarks.base import (
    MASK,
    Benchmark,
    Source,
    coloured,
    from_matrix,
    from_mmdet3d,
    from_pointcept,
    read_names,
    under,
)
from mmaad.datasets.inert import load_pkl, load_pth
from mmaad.errors import InputError
from mmaad.io.columns import Columns
from mmaad.io.files import open_scan

_NAMES = "wall floor cabinet bed chair sofa table door window bookshelf picture counter desk curtain refrigerator"
_CLASSES = dict(
    zip(
        [*_NAMES.split(), "shower curtain", "toilet", "sink", "bathtub", "otherfurniture"],
        [*range(1, 13), 14, 16, 24, 28, 33, 34, 36, 39],
        strict=True,
    )
)
_SPLITS = ("train", "val", "test")
_MASKS = {"sparse": ("uniform-1%", "uniform-20", "otoc"), "sparse_nonuniform": ("nonuniform-10%", "nonuniform-1%")}
_LAYOUTS = """\
  raw            scans/scene0000_00/scene0000_00_vh_clean_2.ply and .labels.ply, scans_test/, and the lists
                 scannetv2_train.txt and scannetv2_val.txt
  PointNeXt      train/scene0000_00.pth, val/, test/
  AADNet         those, and sparse/scene0000_00.pth, sparse_nonuniform/scene0000_00.pth
  Pointcept      train/scene0000_00/coord.npy, color.npy, segment20.npy; val/, test/
  MMDetection3D  points/scene0000_00.bin, semantic_mask/, scannet_infos_train.pkl, _val.pkl, _test.pkl
  with any       points/points20, points50, points100, points200"""


def _valid(ids: np.ndarray) -> np.ndarray:
    return np.where(np.isin(ids, SCANNET.codes), ids, 0).astype(np.uint16)


def _from_raw(path: Path, name: str) -> Columns:
    scan = open_scan(path).read()
    columns = coloured(np.column_stack([scan.xyz, scan.channels["rgb"]]))
    if (labels := path.with_suffix(".labels.ply")).exists():
        columns["classification"] = _valid(open_scan(labels).read_classes())
    objects, segments = path.with_name(f"{name}.aggregation.json"), path.with_suffix(".0.010000.segs.json")
    if objects.exists() and segments.exists():
        segment = np.array(json.loads(segments.read_bytes())["segIndices"])
        instance = np.full(segment.max() + 1, -1, np.int32)
        for number, group in enumerate(json.loads(objects.read_bytes())["segGroups"]):
            instance[group["segments"]] = number
        columns["instance"] = instance[segment]
    return columns


def _from_pth(path: Path) -> Columns:
    """PointNeXt's parts, or AADNet's one matrix. Both have colour from -1 to 1."""
    content, masks = load_pth(path, "a scene"), _MASKS.get(path.parent.name, ())
    parts = list(content[: None if masks else 3]) if isinstance(content, list | tuple) else [content]
    rows = np.column_stack([np.asarray(part, np.float32) for part in parts])
    if rows[:, 3:6].max() <= 1:
        rows[:, 3:6] = (rows[:, 3:6] + 1) * 127.5
    return from_matrix(rows, SCANNET, masks)


def _with_lists(source: Source, lists: Mapping[str, Mapping[str, np.ndarray]]) -> Columns:
    columns = source.load()
    for name, rows in ((name, scenes[source.name]) for name, scenes in lists.items() if source.name in scenes):
        columns[MASK + name] = np.zeros(len(columns["x"]), np.uint8)
        columns[MASK + name][np.asarray(rows, np.int64)] = 1
    return columns


def _scenes(root: Path) -> Iterator[Source]:
    listed = {n: s for s in _SPLITS for path in under(root, f"scannetv2_{s}.txt") for n in read_names(path)}
    plain = [path for split in _SPLITS for path in under(root, f"{split}/scene*.pth")]
    listed.update({path.stem[:12]: path.parent.name for path in plain})
    for path in [*(path for folder in _MASKS for path in under(root, f"{folder}/scene*.pth")), *plain]:
        yield Source(listed.get(path.stem[:12], "train"), path.stem[:12], path, partial(_from_pth, path))
    for split in _SPLITS:
        for infos in under(root, f"scannet_infos_{split}.pkl"):
            for entry in load_pkl(infos)["data_list"]:
                path = infos.with_name("points") / Path(entry["lidar_points"]["lidar_path"]).name
                yield Source(split, path.stem, path, partial(from_mmdet3d, path, _valid))
        for folder in (path.parent for path in under(root, f"{split}/scene*/coord.npy")):
            yield Source(split, folder.name, folder, partial(from_pointcept, folder, SCANNET, "segment20.npy"))
    for path in under(root, "scene*/scene*_vh_clean_2.ply"):
        name, labelled = path.parent.name, path.with_suffix(".labels.ply").exists()
        if labelled and not listed and not under(root, "scannet_infos_*.pkl"):
            raise InputError(f"{root}: needs scannetv2_train.txt and scannetv2_val.txt, from ScanNet's repository")
        if name in listed or not labelled:
            yield Source(listed.get(name, "test"), name, path, partial(_from_raw, path, name))


def _find(root: Path) -> Iterator[Source]:
    lists = {path.name: load_pth(path, "a list of points") for path in under(root, "points/points[0-9]*0")}
    for source in _scenes(root):
        yield Source(source.split, source.name, source.path, partial(_with_lists, source, lists))


def _submit(name: str, codes: np.ndarray) -> tuple[str, bytes]:
    return f"{name}.txt", "".join(f"{code}\n" for code in codes.tolist()).encode()


SCANNET = Benchmark("scannet", _CLASSES, ["rgb"], _LAYOUTS, _find, _submit)
