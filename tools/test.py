"""Score a checkpoint on a config's test data."""

from pathlib import Path

from mmaad.engine.arguments import config_from, config_parser
from mmaad.errors import InputError, exit_on_bad_input


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument("checkpoint", help="a checkpoint or a model file")
    args = parser.parse_args()
    config = config_from(args)

    from mmaad.engine.model_file import read_model
    from mmaad.engine.resolve import resolve
    from mmaad.engine.runner import Runner

    if "data" in config:
        config = resolve(config, read_model(Path(args.checkpoint))[0]["metainfo"])
    if not config.get("test_dataloader"):
        raise InputError(f"{args.config}: has no scans to test on; add --cfg-options data.val_scans=FOLDER")
    config.update(dict.fromkeys(["train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"]))
    config.load_from, config.resume = args.checkpoint, False
    Runner.from_cfg(config).test()


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
