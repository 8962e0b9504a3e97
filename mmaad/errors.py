"""The error that users can act on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or option, and the cause."""


def missing_extra(need: str, package: str) -> InputError:
    """`need` says what cannot be done without `package`."""
    return InputError(f"{need} needs a package that is not installed; run: pip install {package}")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """For commands: turn bad input and file-system failures into one message and exit status 2."""
    try:
        yield
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
