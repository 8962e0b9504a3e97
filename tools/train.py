"""Train from a config, of mmaad's scope or of MMDetection3D's."""

from importlib.util import find_spec

from mmengine.device import get_device

from mmaad.engine.arguments import config_from, config_parser
from mmaad.errors import InputError, exit_on_bad_input, missing_extra
from mmaad.process import reuse_freed_memory


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument("--resume", nargs="?", const="auto", help="from the latest checkpoint, or from this one")
    parser.add_argument("--amp", action="store_true", help="mixed precision: float16 on a GPU, bfloat16 on any CPU")
    parser.add_argument(
        "--sync_bn", choices=["none", "torch"], help="pool BatchNorm over ranks (default: the config's)"
    )
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate with the batch size")
    parser.add_argument("--tensorboard", action="store_true", help="also log for TensorBoard, in the work directory")
    args = parser.parse_args()
    config = config_from(args)
    if args.resume:
        config.resume, config.load_from = True, None if args.resume == "auto" else args.resume
    if args.amp and get_device() == "cpu":
        config.optim_wrapper.update(type="mmaad.CpuAmpOptimWrapper", bfloat16=True)
    elif args.amp:
        config.optim_wrapper.type = "AmpOptimWrapper"
    if args.sync_bn:
        config.sync_bn = None if args.sync_bn == "none" else args.sync_bn
    if args.auto_scale_lr:
        if "base_batch_size" not in config.get("auto_scale_lr", {}):
            raise InputError(f"{args.config}: --auto-scale-lr needs auto_scale_lr.base_batch_size")
        config.auto_scale_lr.enable = True
    if args.tensorboard:
        if not find_spec("tensorboard"):
            raise missing_extra("--tensorboard", "tensorboard")
        config.visualizer = config.get("visualizer") or {"type": "Visualizer"}
        config.visualizer.vis_backends = [{"type": "LocalVisBackend"}, {"type": "TensorboardVisBackend"}]

    from mmaad.engine.resolve import resolve
    from mmaad.engine.runner import Runner

    Runner.from_cfg(resolve(config)).train()


if __name__ == "__main__":
    reuse_freed_memory()
    with exit_on_bad_input():
        main()
