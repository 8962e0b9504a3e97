"""Hooks that follow the schedule."""

from contextlib import ExitStack
from typing import Any, Literal

import torch
from mmengine.hooks import Hook

from mmaad.console import progress
from mmaad.errors import InputError
from mmaad.models.losses.mdeat import MDEATLoss, Phase
from mmaad.registry import HOOKS


@HOOKS.register_module()
class AsyncTrainingHook(Hook):
    """AADNet's asynchronous training: sets the phase of every `MDEATLoss` in any model.

    With epochs k counted from 0, the phase is "penalty" when k >= start and (k - start) mod 2τ < τ, and
    "weighted" otherwise. It depends on k alone, so it is right after a resume.

    Args:
        start_epoch: the first epoch of the first penalty phase.
        interval: τ, each phase's length in epochs.
        warm_up: the phase before `start_epoch`. The paper is silent, and its code has "weighted".
    """

    def __init__(
        self, start_epoch: int = 50, interval: int = 5, warm_up: Literal["weighted", "plain"] = "weighted"
    ) -> None:
        if interval < 1 or warm_up not in ("weighted", "plain"):
            raise ValueError("interval must be at least 1, and warm_up 'weighted' or 'plain'")
        self.start_epoch, self.interval, self.warm_up = start_epoch, interval, warm_up

    def phase(self, epoch: int) -> Phase:
        if epoch < self.start_epoch:
            return self.warm_up
        return "penalty" if (epoch - self.start_epoch) % (2 * self.interval) < self.interval else "weighted"

    def before_train_epoch(self, runner: Any) -> None:
        for module in runner.model.modules():
            if isinstance(module, MDEATLoss):
                module.phase = self.phase(runner.epoch)

    before_train = before_train_epoch


@HOOKS.register_module()
class ProgressHook(Hook):
    """Show progress and the time left, and stop a run that has diverged."""

    def before_train(self, runner: Any) -> None:
        self._shown = ExitStack()
        self._advance = self._shown.enter_context(progress("Training", runner.max_iters - runner.iter))

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self._advance()

    def after_train_epoch(self, runner: Any) -> None:
        if not all(torch.isfinite(weight).all() for weight in runner.model.parameters()):
            self._shown.close()
            raise InputError(f"training diverged in epoch {runner.epoch + 1}; lower the learning rate")

    def after_train(self, runner: Any) -> None:
        self._shown.close()
