"""MMEngine's Runner with safe checkpoints and exact resume. Other projects' Runners are not touched."""

import logging
import multiprocessing
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.dist import get_world_size, is_distributed, is_main_process, master_only
from mmengine.logging import MMLogger
from mmengine.model import BaseTTAModel, MMDistributedDataParallel, is_model_wrapper, revert_sync_batchnorm
from torch import nn

from mmaad.console import say
from mmaad.datasets.inert import check_info_files
from mmaad.engine.checkpoints import load_weights, save_weights
from mmaad.engine.launch import check_launcher, start_on_cpus
from mmaad.engine.model_file import describe_model
from mmaad.engine.work_dir import check_work_dir, latest_checkpoint, record_run
from mmaad.errors import InputError
from mmaad.ops.statistics import pool_batch_norms
from mmaad.ops.threads import usable_cores

try:
    from mmengine.runner import Runner as BaseRunner
except ImportError as error:
    if "libGL" not in str(error) and "libg" not in str(error):
        raise
    raise InputError(
        f"OpenCV, which MMEngine imports, needs a desktop library ({error}). On a server, run: "
        "pip uninstall -y opencv-python && pip install --force-reinstall opencv-python-headless"
    ) from error


class Runner(BaseRunner):
    """Set `log_to_console = False` in a config to keep the log in its file alone."""

    _resume: bool
    _load_from: Any

    @classmethod
    def from_cfg(cls, cfg: Config) -> "Runner":
        if cfg.get("train_dataloader"):
            check_work_dir(cfg)
        # MMEngine keys loggers and message hubs by name, and its names repeat within a second.
        cfg = Config({"experiment_name": f"mmaad_{uuid.uuid4().hex[:8]}", **cfg.to_dict()})
        runner = super().from_cfg(cfg)
        runner.cfg.pop("experiment_name")
        return runner

    @property
    def network(self) -> nn.Module:
        model = self.model.module if is_model_wrapper(self.model) else self.model
        return model.module if isinstance(model, BaseTTAModel) else model

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.distributed and not is_distributed():
            check_launcher(self.launcher)
            if get_device() == "cpu":
                start_on_cpus(self.launcher)
        # MMEngine would force "fork" on the whole process, which is unsafe on macOS.
        super().setup_env({"mp_cfg": {"mp_start_method": multiprocessing.get_start_method()}, **env_cfg})

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        if self.distributed and get_device() == "cpu":
            model = pool_batch_norms(model) if self.cfg.get("sync_bn") else revert_sync_batchnorm(model)
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(module=model, broadcast_buffers=False, find_unused_parameters=unused)
        return super().wrap_model(model_wrapper_cfg, model)

    @staticmethod
    def build_dataloader(dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        """A loader may have a `total_batch_size`, which the ranks share, in place of each rank's `batch_size`.

        With `num_workers=None`, workers build the pyramids for a GPU, and a CPU's cores are left to the network.
        """
        if not isinstance(dataloader, dict):
            return BaseRunner.build_dataloader(dataloader, *args, **kwargs)
        on_gpu = get_device() == "cuda"
        dataloader = {"pin_memory": on_gpu, **dataloader}
        if dataloader.get("num_workers", 0) is None:  # a spawned worker would run the user's script again
            forks = on_gpu and multiprocessing.get_start_method() == "fork"
            dataloader["num_workers"] = int(np.clip(usable_cores() // get_world_size() - 1, 1, 8)) if forks else 0
        check_info_files(dataloader.get("dataset"))
        if "total_batch_size" in dataloader:
            total, ranks = dataloader.pop("total_batch_size"), get_world_size()
            if "batch_size" in dataloader:
                raise InputError("this loader has a total_batch_size; set that, and not batch_size")
            if total % ranks:
                raise InputError(f"{ranks} ranks cannot share a total_batch_size of {total} evenly")
            dataloader["batch_size"] = total // ranks
        return BaseRunner.build_dataloader(dataloader, *args, **kwargs)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        if not self.cfg.get("log_to_console", True):
            logger.handlers = [handler for handler in logger.handlers if isinstance(handler, logging.FileHandler)]
        return logger

    def close(self) -> None:
        """Release the log file, and stop being the logger that MMEngine's other messages go to."""
        for handler in self.logger.handlers:
            handler.close()
        self.logger.handlers = [logging.NullHandler()]

    def dump_config(self) -> None:
        """`train` saves the config, so that a test in the same folder leaves it alone."""

    def train(self) -> nn.Module:
        if is_main_process():
            record_run(self.cfg)
        try:
            return super().train()
        except TypeError as error:
            if "__init__() got an unexpected keyword" not in str(error):
                raise
            raise InputError(f"the config has a misspelt setting: {error}") from error

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        """Reseed before each epoch and step, so that no random state needs saving."""
        if fn_name == "before_train_epoch":
            np.random.seed([self.seed, self.rank, self.epoch])
        elif fn_name == "before_train_iter":
            torch.manual_seed(int(np.random.SeedSequence([self.seed, self.rank, self.iter]).generate_state(1)[0]))
        super().call_hook(fn_name, **kwargs)

    def load_or_resume(self) -> None:
        if self._resume and self._load_from is None:
            latest = latest_checkpoint(Path(self.work_dir))
            self._resume, self._load_from = latest is not None, latest and str(latest)
            if latest:
                say(f"Resuming from {latest}")
        super().load_or_resume()

    def load_checkpoint(
        self, filename: str, map_location: Any = "cpu", strict: bool = False, **_: Any
    ) -> dict[str, Any]:
        """Nothing in the file is executed. A test or a resume needs every weight; `load_from` reports gaps."""
        checkpoint = load_weights(Path(filename), foreign=True)
        checkpoint.get("meta", {}).pop("config", None)  # MMEngine would run it as Python
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        state = {k.removeprefix("module."): v for k, v in checkpoint.get("state_dict", checkpoint).items()}
        shapes = {key: value.shape for key, value in self.network.state_dict().items()}
        # An empty buffer, such as a forest that is yet to grow, takes any shape.
        fitting = {
            key: state[key]
            for key, shape in shapes.items()
            if key in state and (state[key].shape == shape or 0 in shape)
        }
        if missing := sorted(shapes.keys() - fitting.keys()):
            problem = f"{filename}: does not fit the model: {len(missing)} weights differ, such as {missing[0]}"
            if strict or self._resume or self._train_loop is None or not fitting:
                raise InputError(problem)
            self.logger.warning(problem)
        self.network.load_state_dict(fitting, strict=False)
        self._has_loaded = True
        return checkpoint

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        file_client_args: Any = None,
        save_optimizer: bool = True,
        save_param_scheduler: bool = True,
        meta: dict[str, Any] | None = None,
        by_epoch: bool = True,
        backend_args: Any = None,
    ) -> None:
        """MMEngine's layout without the log history, whose objects `weights_only=True` would refuse."""
        meta = {"epoch": self.epoch + by_epoch, "iter": self.iter + (not by_epoch), "seed": self.seed, **(meta or {})}
        meta["dataset_meta"] = getattr(self.train_dataloader.dataset, "metainfo", None)
        if "metainfo" in self.cfg:
            meta["mmaad"] = describe_model(self.cfg.to_dict())
        hub = {**self.message_hub.state_dict(), "log_scalars": {}}
        hub["runtime_info"].pop("cfg", None)
        checkpoint: dict[str, Any] = {"meta": meta, "state_dict": self.network.state_dict(), "message_hub": hub}
        if save_optimizer:
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
        if save_param_scheduler and self.param_schedulers is not None:
            checkpoint["param_schedulers"] = [scheduler.state_dict() for scheduler in self.param_schedulers]
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        save_weights(checkpoint, Path(out_dir, filename))
