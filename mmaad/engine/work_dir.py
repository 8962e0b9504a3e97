"""A work directory holds one run: its resolved config, its checkpoints and its logs."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine import Config

from mmaad.engine.checkpoints import plain
from mmaad.engine.configs import write_config
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs, write_text
from mmaad.io.clicks import ClickFile

CONFIG_NAME = "config.py"
_IDENTITY = "run.json"
_FREE = re.compile(
    r"work_dir|resume|load_from|launcher|log_level|visualizer.*|\w+\.(num_workers|persistent_workers|pin_memory)"
)


def _flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and value:
        for key, item in value.items():
            yield from _flatten(item, f"{prefix}.{key}" if prefix else str(key))
    else:
        yield prefix, value


def identity(config: Config) -> dict[str, str]:
    """All that decides a run's result: the config, less where and how it is launched, and the click file."""
    settings = {
        key: json.dumps(value, sort_keys=True, default=repr)
        for key, value in _flatten(plain(config.to_dict()))
        if not _FREE.fullmatch(key)
    }
    if clicks := config.train_dataloader["dataset"].get("labels"):
        settings["the click file"] = str(zlib.crc32(repr(ClickFile.read(Path(clicks)).clicks()).encode()))
    return settings


def latest_checkpoint(folder: Path) -> Path | None:
    """Checkpoints are written atomically, so the one with the highest number is whole."""
    found = [
        (int(m[2]), path) for path in folder.glob("*.pth") if (m := re.fullmatch(r"(epoch|iter)_(\d+)", path.stem))
    ]
    return max(found)[1] if found else None


def check_work_dir(config: Config) -> None:
    """Refuse a work directory whose checkpoints or files this run would overwrite."""
    folder = Path(config.work_dir)
    record = folder / _IDENTITY
    check_outputs([record], [])
    if not record.exists():
        if any(folder.glob("*.pth")) or (folder / CONFIG_NAME).exists():
            raise InputError(f"{folder}: holds files of another run; choose another --work-dir")
    elif any(folder.glob("*.pth")):
        held, wanted = json.loads(record.read_bytes()), identity(config)
        if changed := sorted(key for key in held.keys() | wanted.keys() if held.get(key) != wanted.get(key)):
            differences = ", ".join(changed[:4]) + (", ..." if changed[4:] else "")
            raise InputError(
                f"{folder}: holds another config's run (it differs in {differences}); choose another --work-dir"
            )
        if not config.get("resume"):
            raise InputError(f"{folder}: already holds this run; add --resume, or choose another --work-dir")


def record_run(config: Config) -> None:
    """Save the config, less the keys of this launch, so that `tools/train.py` can rerun it."""
    folder = Path(config.work_dir)
    write_text(folder / _IDENTITY, json.dumps(identity(config), indent=1))
    launch = {"work_dir", "launcher", "resume", *(["load_from"] if config.get("resume") else [])}
    write_config(
        Config({key: value for key, value in config.to_dict().items() if key not in launch}), folder / CONFIG_NAME
    )
