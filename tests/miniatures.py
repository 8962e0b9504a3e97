"""Tiny generated benchmarks in the real layouts."""

import pickle
from functools import cache

import numpy as np
import torch

from mmaad.datasets.rooms import generate_room

S3DIS_NAMES = "ceiling floor wall beam column window door table chair sofa bookcase board clutter".split()  # noqa: SIM905
NYU40 = np.array([*range(1, 13), 14, 16, 24, 28, 33, 34, 36, 39])
ROOMS = [(f"Area_{area}", "office_1") for area in range(1, 7)]
SCENES = {"train": ["scene0000_00", "scene0001_00"], "val": ["scene0002_00"], "test": ["scene0707_00"]}


@cache
def room(seed, points=1500):
    """(N, 7): xyz, colour and a class index below 12, sorted by class as raw S3DIS is."""
    scan, codes, _ = generate_room(seed, points)
    rows = np.column_stack([scan.xyz.round(3), scan.channels["rgb"], codes - 64]).astype(np.float32)
    return rows[np.argsort([S3DIS_NAMES[int(index)] for index in rows[:, 6]], kind="stable")]


def masks(rows, rates):
    return np.column_stack([np.arange(len(rows)) % rate == 0 for rate in rates])


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_mmdet3d(root, name, rows, labels):
    rows[:, :6].astype("<f4").tofile(made(root / "points" / f"{name}.bin"))
    if labels is not None:
        for folder in ("semantic_mask", "instance_mask"):
            labels.astype("<i8").tofile(made(root / folder / f"{name}.bin"))
    paths = dict.fromkeys(("pts_semantic_mask_path", "pts_instance_mask_path"), f"{name}.bin")
    return {"lidar_points": {"num_pts_feats": 6, "lidar_path": f"{name}.bin"}, "instances": [], **paths}


def write_infos(path, entries):
    path.write_bytes(pickle.dumps({"metainfo": {"info_version": "1.1"}, "data_list": entries}))


def write_pointcept(folder, rows, name, segment):
    np.save(made(folder / "coord.npy"), rows[:, :3])
    np.save(folder / "color.npy", rows[:, 3:6].astype(np.uint8))
    if segment is not None:
        np.save(folder / name, segment)


def write_s3dis(root, layout, points=1500):
    for seed, (area, name) in enumerate(ROOMS):
        rows = room(seed, points)
        if layout == "raw":
            for index in np.unique(rows[:, 6]).astype(int):
                path = made(root / "Stanford3dDataset_v1.2" / area / name / f"Annotations/{S3DIS_NAMES[index]}_1.txt")
                np.savetxt(path, rows[rows[:, 6] == index, :6], "%.3f %.3f %.3f %d %d %d")
        elif layout == "pointnext":
            np.save(made(root / f"s3disfull/raw/{area}_{name}.npy"), rows.astype(float))
        elif layout == "aadnet":
            for folder, rates in (("sparse", (5, 10, 20, 40)), ("sparse_nonuniform", (3, 7, 11, 13))):
                np.save(made(root / folder / f"{area}_{name}.npy"), np.c_[rows, masks(rows, rates)])
        elif layout == "pointcept":
            write_pointcept(root / area / name, rows, "segment.npy", rows[:, 6:].astype(np.int16))
        else:
            write_infos(root / f"s3dis_infos_{area}.pkl", [write_mmdet3d(root, f"{area}_{name}", rows, rows[:, 6])])
            np.save(made(root / f"seg_info/{area}_resampled_scene_idxs.npy"), np.zeros(4, np.int32))
    return root


def scannet_scene(name):
    """Its rows, with every tenth point unannotated."""
    rows = room(int(name[5:9]) % 7).copy()
    rows[::10, 6] = -100
    return rows


def write_ply(path, rows, labels=None):
    fields = [*((axis, "<f4") for axis in "xyz"), *((c, "u1") for c in ("red", "green", "blue", "alpha"))]
    fields += [("label", "<u2")] * (labels is not None)
    records = np.zeros(len(rows), fields)
    for (name, _), values in zip(fields, [*rows.T[:6], 255, labels]):
        records[name] = values
    kinds = {"<f4": "float", "u1": "uchar", "<u2": "ushort"}
    lines = [f"element vertex {len(rows)}", *(f"property {kinds[kind]} {name}" for name, kind in fields)]
    lines += ["element face 0", "property list uchar int vertex_indices", "end_header\n"]
    made(path).write_bytes("\n".join(["ply", "format binary_little_endian 1.0", *lines]).encode() + records.tobytes())


def write_scannet(root, layout):
    for split, names in SCENES.items():
        entries = []
        for name in names:
            rows, test = scannet_scene(name), split == "test"
            nyu = np.where(rows[:, 6] < 0, 13, NYU40[rows[:, 6].clip(0).astype(int)])
            signed = np.c_[rows[:, :3], rows[:, 3:6] / 127.5 - 1, rows[:, 6]]
            if layout == "raw":
                write_ply(root / ("scans_test" if test else "scans") / name / f"{name}_vh_clean_2.ply", rows)
                if not test:
                    write_ply(root / "scans" / name / f"{name}_vh_clean_2.labels.ply", rows, nyu)
                made(root / f"Tasks/Benchmark/scannetv2_{split}.txt").write_text("\n".join(names))
            elif layout in ("pointnext", "aadnet"):
                parts = (signed[:, :3], signed[:, 3:6], signed[:, 6])
                torch.save(parts[: 2 if test else 3], made(root / split / f"{name}_inst_nostuff.pth"))
                for folder, rates in (("sparse", (5, 10, 20)), ("sparse_nonuniform", (3, 7))):
                    if layout == "aadnet" and split == "train":
                        torch.save(np.c_[signed, masks(rows, rates)], made(root / folder / f"{name}_inst_nostuff.pth"))
            elif layout == "pointcept":
                write_pointcept(
                    root / split / name, rows, "segment20.npy", None if test else rows[:, 6].clip(-1).astype(int)
                )
            else:
                entries.append(
                    {**write_mmdet3d(root, name, rows, None if test else nyu), "axis_align_matrix": np.eye(4)}
                )
                write_infos(root / f"scannet_infos_{split}.pkl", entries)
    torch.save({name: np.arange(1, 41, 2) for name in SCENES["train"]}, made(root / "points/points20"))
    return root


def write_semantickitti(root):
    for seed, sequence in enumerate(["00", "01", "08", "11"]):
        rows, folder = room(seed), root / "dataset/sequences" / sequence
        np.c_[5 * rows[:, :3], rows[:, 3] / 255].astype("<f4").tofile(made(folder / "velodyne/000000.bin"))
        if sequence != "11":
            ids = np.array([40, 60, 252, 255, 1, 99, 50, 70, 10, 13, 80, 81])[rows[:, 6].astype(int)]
            (ids | 3 << 16).astype("<u4").tofile(made(folder / "labels/000000.label"))
    return root
