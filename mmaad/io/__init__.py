"""Scans and click files, one module a format. Nothing here imports torch."""
