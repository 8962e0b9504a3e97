"""Whole models, as the Runner drives them."""
