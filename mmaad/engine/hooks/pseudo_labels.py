"""Hooks that give a `ScanDataset`'s unlabelled points pseudo-labels, under `pts_pseudo_mask`.

They count in the head's `loss_pseudo`. LaDS and the main loss still see the clicks alone.
"""

from typing import Any

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from mmengine.hooks import Hook

from mmaad.console import say
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.pipeline import Pipeline
from mmaad.errors import InputError
from mmaad.evaluation.estimate import Estimate, estimate_quality
from mmaad.ops.forest import grow_forest
from mmaad.registry import HOOKS

_MOST_LABELS = 20_000  # that the forest learns from, views included


@HOOKS.register_module()
class PseudoLabelHook(Hook):
    """Self-training, as in AADNet's Table 5: the model's own confident predictions become labels.

    The paper gives no details. Checkpoints hold the pseudo-labels, so a resume is exact.

    Args:
        start_epoch: when they are first made.
        interval: the epochs between renewals.
        threshold: the least probability.
    """

    def __init__(self, start_epoch: int = 50, interval: int = 10, threshold: float = 0.7) -> None:
        self.start_epoch, self.interval, self.threshold = start_epoch, interval, threshold

    @torch.no_grad()
    def before_train_epoch(self, runner: Any) -> None:
        if runner.epoch < self.start_epoch or (runner.epoch - self.start_epoch) % self.interval:
            return
        if runner.train_dataloader.persistent_workers:
            raise InputError("PseudoLabelHook needs persistent_workers=False, or workers keep the old labels")
        network, pipeline = runner.network.eval(), Pipeline(runner.cfg.test_pipeline)
        for scene in runner.train_dataloader.dataset.scenes:
            sample = {key: value for key, value in scene.items() if key != "inverse"}  # stay in the prepared order
            (probabilities,) = network.probabilities(**network.data_preprocessor(pseudo_collate([pipeline(sample)])))
            confidence, classes = probabilities.cpu().max(1)
            scene["pts_pseudo_mask"] = classes.masked_fill(confidence < self.threshold, IGNORE_INDEX).byte().numpy()

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        if runner.epoch >= self.start_epoch:
            masks = [scene.get("pts_pseudo_mask") for scene in runner.train_dataloader.dataset.scenes]
            checkpoint["pseudo_labels"] = [torch.from_numpy(mask) for mask in masks if mask is not None]

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        self._resumed = checkpoint.get("pseudo_labels", [])

    def before_train(self, runner: Any) -> None:
        for scene, mask in zip(runner.train_dataloader.dataset.scenes, self._resumed if runner.epoch else ()):
            scene["pts_pseudo_mask"] = mask.numpy()


@HOOKS.register_module()
class ForestTeacherHook(Hook):
    """Before training, grow a `ForestSegmentor`'s forest on the labels, and let it teach the network.

    It also estimates the quality from the labels alone, and prints that after training; unless
    there are so many labels that the forest learns from a sample, which the estimate would misjudge.

    Args:
        trees: in the forest.
    """

    def __init__(self, trees: int = 100) -> None:
        self.trees = trees
        self._estimate: Estimate | None = None

    def before_train(self, runner: Any) -> None:
        dataset, rng = runner.train_dataloader.dataset, np.random.default_rng(runner.seed)
        scenes, names = dataset.scenes, dataset.metainfo["classes"]
        counts = sum(np.bincount(scene["pts_semantic_mask"], minlength=IGNORE_INDEX + 1) for scene in scenes)
        chance = np.zeros(IGNORE_INDEX + 1)
        chance[: len(names)] = _MOST_LABELS / len(names) / np.maximum(np.asarray(counts)[: len(names)], 1)
        parts = []
        for scene in scenes:
            mask = scene["pts_semantic_mask"]
            rows = np.flatnonzero(rng.random(len(mask)) < chance[mask])
            parts.append((scene["points"][rows, 3:], mask[rows], scene["pts_identity"][rows]))
        features, labels, identity = map(np.concatenate, zip(*parts))
        favoured = scenes[0].get("key_columns", ())
        forest = grow_forest(features, labels, len(names), self.trees, runner.seed, favoured)
        runner.network.forest.store(forest)
        for scene in scenes:
            votes = forest.probabilities(scene["points"][:, 3:])
            scene["pts_pseudo_mask"] = np.where(scene["pts_kept"], IGNORE_INDEX, votes.argmax(1)).astype(np.uint8)
        if not (chance[: len(names)] >= 1).all():
            return
        pool = np.concatenate([scene["ordinary"][:, 3:] for scene in scenes if "ordinary" in scene])
        self._estimate = estimate_quality(features, labels, identity, pool, names, favoured, runner.seed)
        runner.cfg.metainfo["estimate"] = self._estimate.as_dict()

    def after_train(self, runner: Any) -> None:
        if self._estimate:
            runner.logger.info(f"\n{self._estimate}")
            if not runner.cfg.get("log_to_console", True):
                say(str(self._estimate))
