"""Find, read and write configs."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine import Config

import mmaad
from mmaad.errors import InputError, missing_extra
from mmaad.io.atomic import write_text
from mmaad.io.files import PathLike
from mmaad.registry import RECOMMENDERS


def shipped_configs() -> Path:
    """The `configs` folder: inside the package when it is installed from a wheel, else in the checkout."""
    package = Path(mmaad.__file__).parent
    return next(path for path in (package / ".mim/configs", package.parent / "configs") if path.is_dir())


def config_path(name: str) -> str:
    """The full path of a shipped config, such as "_base_/models/pointnext_l.py", for another project's `_base_`."""
    return str(shipped_configs() / name)


def _shipped(folder: str) -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in sorted((shipped_configs() / folder).glob("*.py"))}


def read_recipe(recipe: PathLike, options: Mapping[str, Any]) -> Config:
    """A shipped recipe by its name, or any config by its path."""
    recipes = _shipped("recipes")
    if not (path := recipes.get(str(recipe), Path(recipe))).is_file():
        raise InputError(f"{recipe}: is neither a config file nor one of the recipes {', '.join(recipes)}")
    return read_config(path, options)


def read_method(method: PathLike, options: Mapping[str, Any] | None) -> Config:
    """A config with a `recommender`: a shipped one or a registered recommender by its name, or any by its path."""
    if (path := _shipped("recommenders").get(str(method), Path(method))).is_file():
        if "recommender" not in (config := read_config(path, options)):
            raise InputError(f"{path}: has no `recommender`")
        return config
    RECOMMENDERS.import_from_location()
    if method not in RECOMMENDERS.module_dict:
        raise InputError(
            f"{method}: is neither a config file nor one of the methods {', '.join(RECOMMENDERS.module_dict)}"
        )
    config = Config({"recommender": {"type": method}})
    config.merge_from_dict(dict(options or {}))
    return config


def _missing_package(path: PathLike, cause: object) -> InputError:
    if re.search(r"mmdet|mmcv|pkg_resources", str(cause)):
        return missing_extra(f"{path}:", "'mmcv>=2.0.0,<2.2' 'mmdet>=3.0.0,<3.4' mmdet3d==1.4.0 'setuptools<81'")
    return InputError(f"{path}: an import failed ({cause})")


def read_config(path: PathLike, options: Mapping[str, Any] | None = None) -> Config:
    """A config, with `options` such as `{"train_cfg.max_epochs": 5}` merged in."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        config = Config.fromfile(path)
    except ImportError as error:
        raise _missing_package(path, error.__context__ or error) from error
    except (SyntaxError, NameError, OSError) as error:
        raise InputError(f"{path}: is not a valid config ({error})") from error
    try:
        config.merge_from_dict(dict(options or {}))
    except (KeyError, TypeError) as error:
        raise InputError(f"--cfg-options do not fit {path}: {error}") from error
    if config.get("default_scope") == "mmdet3d" and not find_spec("mmdet3d"):
        raise _missing_package(path, "mmdet3d")
    return config


def write_config(config: Config, path: Path) -> None:
    """MMEngine expands `{{...}}` even inside strings, so that pair is escaped: users' text stays text."""
    write_text(path, config.pretty_text.replace("{{", r"{\x7b"))
