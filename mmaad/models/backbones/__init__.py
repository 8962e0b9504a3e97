"""Encoders: packed points in, features at every level of a pyramid out."""
