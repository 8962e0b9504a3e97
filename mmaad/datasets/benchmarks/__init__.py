"""S3DIS, ScanNet and SemanticKITTI: one module each for the layouts that people have, and one cache for all."""

from mmaad.datasets.benchmarks.base import Benchmark
from mmaad.datasets.benchmarks.s3dis import S3DIS
from mmaad.datasets.benchmarks.scannet import SCANNET
from mmaad.datasets.benchmarks.semantickitti import SEMANTICKITTI
from mmaad.errors import InputError

BENCHMARKS = {benchmark.name: benchmark for benchmark in (S3DIS, SCANNET, SEMANTICKITTI)}


def benchmark_named(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise InputError(f"{name}: is not one of the benchmarks {', '.join(BENCHMARKS)}")
    return BENCHMARKS[name]
