"""A benchmark's cache: `<split>/<scene>.npy`, structured arrays that are also scans for every command."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmaad.console import counted, say, track
from mmaad.datasets.benchmarks.base import MASK, Benchmark, Source
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs, write_text
from mmaad.io.columns import XYZ, Columns
from mmaad.io.formats.npy import NpyFile

_MANIFEST = "mmaad-cache.json"  # its `splits` are empty until every scene is written


def _load(source: Source) -> Columns:
    try:
        columns = source.load()
        if len({len(values) for values in columns.values()}) > 1:
            raise ValueError("its points and its labels differ in number")
        if not len(columns["x"]) or not all(np.isfinite(columns[axis]).all() for axis in XYZ):
            raise ValueError("it has no points, or some without coordinates")
    except InputError:
        raise
    except (ValueError, LookupError, EOFError, TypeError) as error:
        raise InputError(f"{source.path}: is truncated, or not in a known layout ({error})") from error
    return columns


def _merged(sources: Sequence[Source]) -> Columns:
    columns = _load(sources[0])
    for source in (source for source in sources[1:] if source.path.parent.name.startswith("sparse")):
        other = _load(source)
        if not all(np.array_equal(columns[axis], other[axis]) for axis in XYZ):
            raise InputError(f"{source.path}: has other points than {sources[0].path}; prepare their folders apart")
        columns.update({name: values for name, values in other.items() if name.startswith(MASK)})
    return columns


def prepare(benchmark: Benchmark, root: Path, cache: Path) -> dict[str, list[str]]:
    """Convert whichever of the benchmark's layouts are under `root`, and return each split's scenes."""
    if any(cache.glob("*")) and not (cache / _MANIFEST).exists():
        raise InputError(f"{cache}: is neither empty nor an earlier cache; choose another folder")
    check_outputs([cache / _MANIFEST], [])
    scenes: dict[str, list[Source]] = defaultdict(list)
    for source in benchmark.find(root):
        scenes[source.name].append(source)
    if not scenes:
        raise InputError(f"{root}: holds none of the layouts of {benchmark.name}:\n{benchmark.layouts}")
    write_text(cache / _MANIFEST, json.dumps({"benchmark": benchmark.name, "splits": {}}))
    splits, masks = defaultdict(list), set()
    for name in track(sorted(scenes), "Preparing"):
        columns, split = _merged(scenes[name]), scenes[name][0].split
        NpyFile.write_new(cache / split / f"{name}.npy", columns)
        splits[split].append(name)
        masks |= {column.removeprefix(MASK) for column in columns if column.startswith(MASK)}
    write_text(cache / _MANIFEST, json.dumps({"benchmark": benchmark.name, "splits": splits}))
    counts = ", ".join(f"{split}: {len(names):,}" for split, names in sorted(splits.items()))
    say(f"Prepared {counted(len(scenes), 'scene')} in {cache} ({counts}); masks: {', '.join(sorted(masks)) or 'none'}")
    return splits


def cached_scenes(benchmark: Benchmark, cache: Path, splits: Sequence[str]) -> list[Path]:
    manifest = json.loads((cache / _MANIFEST).read_bytes()) if (cache / _MANIFEST).exists() else {}
    if manifest.get("benchmark") != benchmark.name or not manifest["splits"]:
        raise InputError(
            f"{cache}: is not a finished cache of {benchmark.name}. Set data.root, or make it with\n"
            f"  python tools/prepare.py {benchmark.name} FOLDER {cache}\nwhere FOLDER has one of\n{benchmark.layouts}"
        )
    if missing := [split for split in splits if split not in manifest["splits"]]:
        raise InputError(f"{cache}: has no split {missing[0]}, only {', '.join(manifest['splits'])}")
    return [cache / split / f"{name}.npy" for split in splits for name in manifest["splits"][split]]
