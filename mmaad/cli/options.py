"""Options that several commands share, and their parsing."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mmaad.errors import InputError

Scans = Annotated[list[Path], Argument(metavar="SCAN...", help="Files or folders.", show_default=False)]
Labels = Annotated[Path, Option(metavar="CSV", help="The click file.", show_default=False)]
Classes = Annotated[str | None, Option(metavar="LIST", help="Codes or names, as in 1,2,6 or ground,wire=14.")]
Rate = Annotated[str | None, Option(metavar="R", help="Or this share of each scan: 0.0001 or 0.01%.")]
Columns = Annotated[str | None, Option(metavar="LIST", help="For files without a header: x,y,z,intensity,-,class.")]
Keep = Annotated[str | None, Option(metavar="CODES", help="Existing classes to leave alone, as in 2,7.")]
Field = Annotated[str | None, Option(metavar="NAME", help="A field for the predicted class, beside the usual one.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Settings = Annotated[list[str] | None, Option(metavar="K=V ...", help="Override settings of the config.")]

_LISTS = ("--truth", "--cfg-options")


def spread_lists(arguments: list[str]) -> list[str]:
    """Repeat a list option before each of its values, since the parser takes one value an option.

    A bare `--report` gets its default.
    """
    spread: list[str] = []
    option = None
    for argument, following in zip(arguments, [*arguments[1:], "-"]):
        if argument.startswith("-"):
            option = argument if argument in _LISTS else None
        elif option and spread[-1] != option:
            spread.append(option)
        spread.append("--report=report.html" if argument == "--report" and following.startswith("-") else argument)
    return spread


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """`K=V` pairs, read as MMEngine's tools read them."""
    if not settings:
        return {}
    from argparse import ArgumentParser, Namespace

    from mmengine import DictAction

    parsed = Namespace()
    try:
        DictAction([], "options")(ArgumentParser(), parsed, settings)
    except (ValueError, AssertionError) as error:
        raise InputError(f"--cfg-options takes KEY=VALUE pairs, not {' '.join(settings)!r}") from error
    return dict(parsed.options)


def parse_rate(text: str | None) -> float | None:
    """A fraction, or a percentage with its sign."""
    try:
        return None if text is None else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError as error:
        raise InputError(f"--rate is a fraction such as 0.0001, or a percentage such as 0.01%, not {text!r}") from error
