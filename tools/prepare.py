"""Convert a benchmark, in any layout that mmaad knows, to the memory-mapped cache that its configs read."""

import argparse
from pathlib import Path

from mmaad.datasets.benchmarks import BENCHMARKS
from mmaad.datasets.benchmarks.cache import prepare
from mmaad.errors import exit_on_bad_input


def main() -> None:
    layouts = "\n\n".join(f"{name}:\n{benchmark.layouts}" for name, benchmark in BENCHMARKS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=layouts, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("source", type=Path, help="the folder with the dataset, which is left as it is")
    parser.add_argument("cache", type=Path, nargs="?", help="the folder to write (default: data/mmaad/<benchmark>)")
    args = parser.parse_args()
    prepare(BENCHMARKS[args.benchmark], args.source, args.cache or Path("data/mmaad", args.benchmark))


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
