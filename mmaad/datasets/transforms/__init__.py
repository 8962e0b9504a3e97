"""Transforms on MMDetection3D's keys. Importing this package registers them."""

from mmaad.datasets.transforms.anchors import MarkAnchors
from mmaad.datasets.transforms.colour import AutoContrast, DropColour, NormalizeColour
from mmaad.datasets.transforms.density import WeighByDensity
from mmaad.datasets.transforms.features import AddDescriptors, AppendHeight, AppendXYZ, PointsFromScan
from mmaad.datasets.transforms.geometry import CentrePoints, RandomJitter, RandomRotate, RandomScale
from mmaad.datasets.transforms.hiding import HideLabels
from mmaad.datasets.transforms.lads import LaDS
from mmaad.datasets.transforms.packing import PackPoints, SortPoints, VoxelSample
from mmaad.datasets.transforms.supervoxels import ExpandToSupervoxels
from mmaad.datasets.transforms.views import VoxelViews
