"""Time all that a user can run, each beside its peer. A cell says how many times as fast mmaad is, and its own time."""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import interfaces
import networks
import operators
from timing import Input

import mmaad


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("peers", type=Path, help="the folder with openpoints_cpu.py and forest.py")
    parser.add_argument("--rows", nargs="+", default=[""], help="only rows with one of these in their name")
    parser.add_argument("--columns", nargs="+", type=int, default=[0, 1, 2, 3])
    args = parser.parse_args()
    sizes = {"indoor": (False, 1), "outdoor": (True, 1), "a tenth": (False, 0.1), "ten times": (True, 10)}
    columns = {name: Input(*size, args.data) for n, (name, size) in enumerate(sizes.items()) if n in args.columns}
    warnings.simplefilter("ignore", FutureWarning)
    with tempfile.TemporaryDirectory() as name, mmaad.quiet():
        scratch, os.environ["MMAAD_CACHE"] = Path(name), name
        rows: dict[str, Callable[[Input], str]] = {
            "PointNeXt-L step": partial(networks.against_peer, peers=args.peers),
            "the same in bfloat16": partial(networks.against_peer, peers=args.peers, bfloat16=True),
            "PointNeXt-L inference": partial(networks.inference, peers=args.peers),
            "PointNeXt-S step": partial(networks.against_expanded, name="pointnext_s"),
            "δ and LabelAttention step": partial(networks.against_expanded, name=networks.MARKER),
            "PointNet++ step": partial(networks.against_expanded, name="pointnet2"),
            "RandLA-Net step": partial(networks.against_expanded, name="randlanet"),
            "pyramid": operators.pyramid,
            "LaDS": operators.lads,
            "dual-tier clustering": operators.clustering,
            "`mmaad predict`": partial(interfaces.predict, peers=args.peers, scratch=scratch),
            "`Model.predict` on a sweep": partial(interfaces.sweep, peers=args.peers, scratch=scratch),
            "an epoch over its bare steps": partial(interfaces.epoch, scratch=scratch),
        }
        print(f"| | {' | '.join(columns)} |\n{'| --- ' * (1 + len(columns))}|")
        for row, measure in rows.items():
            if any(part in row for part in args.rows):
                print(f"| {row} | {' | '.join(map(measure, columns.values()))} |", flush=True)
    print(
        "\n`mmaad --help` takes {:.2f} s, and `mmaad inspect` on a tile {:.2f} s.".format(
            *interfaces.start_up(args.data)
        )
    )


if __name__ == "__main__":
    main()
