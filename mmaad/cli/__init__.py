"""The `mmaad` command: argument parsing and printing only."""

import sys

from mmaad.cli.commands import app
from mmaad.cli.options import spread_lists
from mmaad.errors import exit_on_bad_input
from mmaad.process import reuse_freed_memory


def main() -> None:
    reuse_freed_memory()
    with exit_on_bad_input():
        app(spread_lists(sys.argv[1:]), prog_name="mmaad")
