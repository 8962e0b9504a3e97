"""Importing this registers the datasets and samplers."""

from mmaad.datasets.sampler import SeededSampler
from mmaad.datasets.scans import ScanDataset, ScanTestDataset

__all__ = ["ScanDataset", "ScanTestDataset", "SeededSampler"]
