"""Checks of the options that several verbs share."""

from mmaad.errors import InputError


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")


def check_budget(clicks: int | None, rate: float | None) -> None:
    if clicks is not None and clicks < 1:
        raise InputError(f"--clicks must be at least 1, not {clicks}")
    if rate is not None and not 0 < rate <= 1:
        raise InputError(f"--rate is a fraction above 0 and up to 1, not {rate}")
