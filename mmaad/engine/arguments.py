"""The flags that the scripts in `tools/` share with MMDetection3D's."""

import argparse
import os
from pathlib import Path

from mmengine import Config, DictAction

from mmaad.engine.configs import read_config


def settings_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config", help="the config file")
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, metavar="K=V", help="override settings")
    return parser


def config_parser(description: str | None) -> argparse.ArgumentParser:
    """For the scripts that start a Runner."""
    parser = settings_parser(description)
    parser.add_argument("--work-dir", help="for logs and checkpoints (default: the config's, else work_dirs/<config>)")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=0)
    return parser


def config_from(args: argparse.Namespace) -> Config:
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    config = read_config(args.config, args.cfg_options)
    config.launcher = args.launcher
    config.work_dir = args.work_dir or config.get("work_dir") or str(Path("work_dirs", Path(args.config).stem))
    return config
