"""Write the points to label into a click file, with a config's recommender and a trained checkpoint."""

import mmaad
from mmaad.engine.arguments import settings_parser
from mmaad.engine.configs import read_method
from mmaad.errors import exit_on_bad_input


def main() -> None:
    parser = settings_parser(__doc__)
    parser.add_argument("checkpoint", nargs="?", help="the pretext model, if the recommender has one")
    parser.add_argument("--scans", nargs="+", help="files and folders (default: the config's data.scans)")
    parser.add_argument("--labels", default="clicks.csv", help="the click file to append to")
    parser.add_argument("--clicks", type=int, help="how many points, over all scans")
    parser.add_argument("--rate", type=float, help="or this fraction of each scan (default: the config's label_rate)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    config = read_method(args.config, args.cfg_options)
    mmaad.recommend(
        args.scans or config.get("data", {}).get("scans") or [],
        args.labels,
        args.clicks,
        rate=config.get("label_rate") if args.clicks is None and args.rate is None else args.rate,
        method=args.config,
        checkpoint=args.checkpoint,
        seed=args.seed,
        cfg_options=args.cfg_options,
    )


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
