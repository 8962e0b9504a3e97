"""Train quietly, from a resolved config to a model file."""

import json
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from mmengine import Config

from mmaad.engine.checkpoints import save_weights
from mmaad.engine.model_file import describe_model
from mmaad.engine.runner import Runner
from mmaad.engine.work_dir import CONFIG_NAME, identity
from mmaad.io.files import ScanFile


def fit(config: Config, scans: Sequence[ScanFile], output: Path, folder: Path) -> None:
    """Write the model file `output`, and leave the config and the log in `folder`.

    Checkpoints stay in `folder` until the end, so the same call goes on after an interruption.
    """
    run = [identity(config), [(scan.path.stat().st_size, scan.path.stat().st_mtime_ns) for scan in scans]]
    work_dir = folder / f"unfinished-{zlib.crc32(json.dumps(run, sort_keys=True).encode()):08x}"
    config.merge_from_dict({"work_dir": str(work_dir), "resume": False, "log_to_console": False})
    if any(work_dir.glob("*.pth")):
        config.resume, config.load_from = True, None
    runner = Runner.from_cfg(config)
    try:
        runner.register_hook({"type": "mmaad.ProgressHook"})
        runner.train()
    finally:
        runner.close()
    weights = {key: value.cpu() for key, value in runner.network.state_dict().items()}
    save_weights({"meta": {"mmaad": describe_model(runner.cfg.to_dict())}, "state_dict": weights}, output)
    (work_dir / CONFIG_NAME).replace(folder / CONFIG_NAME)
    Path(runner.log_dir, f"{runner.timestamp}.log").replace(folder / "train.log")
    shutil.rmtree(work_dir)
