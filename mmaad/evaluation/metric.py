"""The segmentation metric for MMEngine's loops."""

from collections.abc import Sequence
from typing import Any

from mmengine.dist import all_gather_object
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmaad.evaluation.confusion import Confusion
from mmaad.registry import METRICS


@METRICS.register_module()
class SegmentationMetric(BaseMetric):
    """`miou`, `macc`, `oa` and `iou/<class>`, in percent. It holds one confusion matrix, and no prediction.

    With several ranks, give the sampler `round_up=False`, or it repeats scans.
    """

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        if not self.results:
            self.results.append(Confusion(len(self.dataset_meta["classes"])))
        for sample in data_samples:
            predicted = sample["pred_pts_seg"]["pts_semantic_mask"].cpu().numpy()
            self.results[0].add(sample["eval_ann_info"]["pts_semantic_mask"], predicted)

    def compute_metrics(self, results: list[Confusion]) -> dict[str, float]:
        total = Confusion(len(self.dataset_meta["classes"]))
        for part in results:
            total.counts += part.counts
        scores = total.scores(self.dataset_meta["classes"])
        print_log(f"\n{scores}", "current")
        per_class = {f"iou/{name}": iou for name, iou in scores.iou.items() if iou is not None}
        return {"miou": scores.miou, "macc": scores.macc, "oa": scores.oa, **per_class}

    def evaluate(self, size: int) -> dict[str, float]:
        """MMEngine's own gathering expects one result a sample."""
        metrics = self.compute_metrics([part for rank in all_gather_object(self.results) for part in rank])
        self.results.clear()
        return {f"{self.prefix}/{key}": value for key, value in metrics.items()} if self.prefix else metrics
