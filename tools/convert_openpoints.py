"""Convert an official PointNeXt checkpoint, for `load_from` or for tools/test.py."""

import argparse
from pathlib import Path

from mmaad.engine.checkpoints import load_weights, save_weights
from mmaad.errors import exit_on_bad_input
from mmaad.io.atomic import check_outputs
from mmaad.models.convert import from_openpoints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the official checkpoint")
    parser.add_argument("target", type=Path, help="the checkpoint to write")
    args = parser.parse_args()
    check_outputs([args.target], [args.source])
    official = load_weights(args.source, foreign=True)
    state = from_openpoints(official.get("model", official))
    save_weights({"meta": {}, "state_dict": state}, args.target)
    print(f"Wrote {len(state)} tensors to {args.target}")


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
