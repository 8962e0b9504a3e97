"""`python -m mmaad` is the `mmaad` command."""

from mmaad.cli import main

if __name__ == "__main__":
    main()
