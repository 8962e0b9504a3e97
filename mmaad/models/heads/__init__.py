"""Decoders with their output layers and losses."""
