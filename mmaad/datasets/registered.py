"""Importing this registers the datasets and samplers."""

from mmaad.datasets.sampler import SeededSampler
from mmaad.datasets.scans import ScanDataset, ScanTestDataset, UnlabelledScanDataset

__all__ = ["ScanDataset", "ScanTestDataset", "SeededSampler", "UnlabelledScanDataset"]
