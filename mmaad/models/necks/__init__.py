"""Necks: between the encoder and the decoder."""
