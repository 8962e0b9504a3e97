"""Importing this registers the datasets and samplers."""

from mmaad.datasets.benchmarks.dataset import BenchmarkDataset, BenchmarkTestDataset
from mmaad.datasets.sampler import SeededSampler
from mmaad.datasets.scans import ScanDataset, ScanTestDataset, UnlabelledScanDataset
