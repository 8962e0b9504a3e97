"""The zip that a benchmark's test server takes."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import all_gather_object, is_main_process
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmaad.datasets.benchmarks import benchmark_named
from mmaad.io.atomic import replacing
from mmaad.registry import METRICS


@METRICS.register_module()
class SubmissionWriter(BaseMetric):
    """Stands in for the metric on ScanNet's or SemanticKITTI's test split, and writes the zip `path`."""

    default_prefix = ""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = Path(path)

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            indices = sample["pred_pts_seg"]["pts_semantic_mask"].cpu().numpy().astype(np.uint8)
            self.results.append((Path(sample["lidar_path"]).stem, zlib.compress(indices.tobytes())))

    def compute_metrics(self, results: list[tuple[str, bytes]]) -> dict[str, float]:
        benchmark = benchmark_named(self.dataset_meta["benchmark"])
        assert benchmark.submit is not None
        with replacing(self.path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            folders: set[Path] = set()
            for scene, packed in sorted(results):
                name, content = benchmark.submit(
                    scene, benchmark.codes_of(np.frombuffer(zlib.decompress(packed), "u1"))
                )
                for folder in sorted(set(Path(name).parents[:-1]) - folders):  # SemanticKITTI's validator wants them
                    archive.writestr(f"{folder.as_posix()}/", b"")
                    folders.add(folder)
                archive.writestr(name, content)
        print_log(f"Wrote {len(results):,} scenes to {self.path}", "current")
        return {}

    def evaluate(self, size: int) -> dict[str, float]:
        results = [part for rank in all_gather_object(self.results) for part in rank]
        self.results.clear()
        return self.compute_metrics(results) if is_main_process() else {}
