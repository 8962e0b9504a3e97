"""Score a checkpoint on a config's test data."""

import argparse
from pathlib import Path

from mmengine import Config

from mmaad.engine.arguments import config_from, config_parser
from mmaad.errors import InputError, exit_on_bad_input
from mmaad.io.atomic import check_outputs
from mmaad.process import reuse_freed_memory

TURNS = 4


def set_protocol(config: Config, passes: bool | None, tta: bool) -> None:
    dataset = config.test_dataloader.dataset
    first, *rest = dataset.pipeline
    if first["type"] in ("VoxelSample", "VoxelViews"):
        views = {**first, "type": "VoxelViews", "transforms": rest, "passes": False} if rest else dict(first)
        views.pop("shuffle", None)
        views.update({} if passes is None else {"passes": passes}, **({"turns": TURNS} if tta else {}))
        dataset.pipeline = [views]
    elif passes is None and "tta_model" in config and "tta_pipeline" in config:  # MMDetection3D's convention
        dataset.pipeline, config.model = config.tta_pipeline, {**config.tta_model, "module": config.model}
    else:
        raise InputError("--passes and --tta need a test pipeline that starts with VoxelSample")


def set_submission(config: Config, path: Path) -> None:
    from mmaad.datasets.benchmarks import BENCHMARKS

    dataset = config.test_dataloader.dataset
    if dataset.get("benchmark") not in [name for name, benchmark in BENCHMARKS.items() if benchmark.submit]:
        raise InputError("--submission needs a config for ScanNet or SemanticKITTI")
    if path.suffix.lower() != ".zip" or path.exists():
        raise InputError(f"{path}: --submission takes the name of a .zip that does not exist yet")
    check_outputs([path], [])
    dataset.splits, config.test_evaluator = ["test"], {"type": "SubmissionWriter", "path": str(path)}


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument("checkpoint", help="a checkpoint or a model file")
    parser.add_argument("--passes", action=argparse.BooleanOptionalAction, help="PointNeXt's official protocol")
    parser.add_argument("--tta", action="store_true", help=f"average the logits over {TURNS} headings")
    parser.add_argument("--submission", type=Path, metavar="ZIP", help="predict the test split for its server")
    args = parser.parse_args()
    config = config_from(args)

    from mmaad.engine.model_file import read_model
    from mmaad.engine.resolve import resolve
    from mmaad.engine.runner import Runner

    if "data" in config:
        on_scans = "benchmark" not in config.data
        config = resolve(config, read_model(Path(args.checkpoint))[0]["metainfo"] if on_scans else None)
    if not config.get("test_dataloader"):
        raise InputError(f"{args.config}: has no scans to test on; add --cfg-options data.val_scans=FOLDER")
    if args.passes is not None or args.tta:
        set_protocol(config, args.passes, args.tta)
    if args.submission:
        set_submission(config, args.submission)
    config.update(dict.fromkeys(["train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"]))
    config.load_from, config.resume = args.checkpoint, False
    Runner.from_cfg(config).test()


if __name__ == "__main__":
    reuse_freed_memory()
    with exit_on_bad_input():
        main()
