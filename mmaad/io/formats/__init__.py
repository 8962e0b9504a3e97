"""Scan formats, one module each. All derive from `base.ScanFile`."""
