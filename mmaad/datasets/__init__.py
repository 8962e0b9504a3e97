"""Datasets, simulated clicks, generated scenes and transforms. Light commands import this, so it holds no torch."""

IGNORE_INDEX = 255  # the label of a point without one
