"""Operators on arrays and tensors. They know nothing of MMEngine or of files."""
