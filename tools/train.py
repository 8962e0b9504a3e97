"""Train from a config."""

from mmengine.device import get_device

from mmaad.engine.arguments import config_from, config_parser
from mmaad.errors import InputError, exit_on_bad_input


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument("--resume", nargs="?", const="auto", help="from the latest checkpoint, or from this one")
    parser.add_argument("--amp", action="store_true", help="mixed precision: bfloat16 on a CPU")
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate with the batch size")
    args = parser.parse_args()
    config = config_from(args)
    if args.resume:
        config.resume, config.load_from = True, None if args.resume == "auto" else args.resume
    if args.amp:
        config.optim_wrapper.type = "mmaad.CpuAmpOptimWrapper" if get_device() == "cpu" else "AmpOptimWrapper"
    if args.auto_scale_lr:
        if "base_batch_size" not in config.get("auto_scale_lr", {}):
            raise InputError(f"{args.config}: --auto-scale-lr needs auto_scale_lr.base_batch_size")
        config.auto_scale_lr.enable = True

    from mmaad.engine.resolve import resolve
    from mmaad.engine.runner import Runner

    Runner.from_cfg(resolve(config)).train()


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
