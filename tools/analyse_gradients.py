"""Measure and plot the bias and variance of the sparse gradient against the full one (AADNet, section 3.2).

It reads the true classes of the config's test scans, and trains nothing.
"""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from mmengine.dataset import pseudo_collate
from torch.nn import functional as F

from mmaad.console import track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.annotation import count_for_rate
from mmaad.datasets.pipeline import Pipeline
from mmaad.engine.arguments import settings_parser
from mmaad.engine.configs import read_config
from mmaad.engine.resolve import resolve
from mmaad.engine.trained import Trained
from mmaad.errors import InputError, exit_on_bad_input
from mmaad.evaluation.gradients import bias_and_variance
from mmaad.io.atomic import check_named, replacing
from mmaad.registry import DATASETS, build_part

Results = dict[tuple[str, str], np.ndarray]  # for each G and calibration, (rates, 2)


def plot(results: Results, rates: list[float], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for column, (axes, title) in enumerate(zip(figure.subplots(1, 2, sharey=True), ("squared bias", "variance"))):
        for number, ((clusters, calibration), values) in enumerate(results.items()):
            style = {"color": f"C{number // 2}", "linestyle": "-" if calibration == "none" else "--", "marker": "o"}
            axes.plot(100 * np.array(rates), values[:, column], label=f"G = {clusters}, {calibration}", **style)
        axes.set(title=f"{title} / |full gradient|²", xlabel="label rate, %", xscale="log")
        axes.set_yscale("symlog", linthresh=0.1)
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", title="calibration")
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=100)


def main() -> None:
    parser = settings_parser(__doc__)
    parser.add_argument("checkpoint", type=Path, help="the weights at which the gradients are taken")
    parser.add_argument("-o", "--output", type=Path, default=Path("gradients.png"))
    parser.add_argument("--rates", type=float, nargs="+", default=[0.0001, 0.001, 0.01, 0.1], help="of a crop's points")
    parser.add_argument("--clusters", type=int, nargs="+", default=[1, 10, 20], help="G; uniform labels are added")
    parser.add_argument("--crops", type=int, default=16, help="each gets one simulated annotator a setting")
    parser.add_argument("--draws", type=int, default=8, help="of labels from each annotator")
    parser.add_argument("--parameters", default="decode_head.classifier", help="a prefix of their names; '' is all")
    args = parser.parse_args()
    check_named(args.output, ".png")
    trained = Trained(args.checkpoint)
    config = resolve(read_config(args.config, args.cfg_options), trained.info)
    if not config.get("val_dataloader"):
        raise InputError(f"{args.config}: has no scans with true classes; add --cfg-options data.val_scans=FOLDER")
    network, source = trained.network, config.val_dataloader.dataset
    if not (parameters := [p.requires_grad_() for n, p in network.named_parameters() if n.startswith(args.parameters)]):
        raise InputError(f"--parameters: none starts with {args.parameters!r}")
    crop: dict[str, Any] = next(
        (step for step in config.train_dataloader.dataset.pipeline if step["type"] == "LaDS"), {}
    )
    crop = {**crop, "point_level": "random", "voxel_level": "random", "pad": False}
    steps = [crop, *source.pipeline[1:]]
    dataset = build_part(DATASETS, {**source, "prepare": [], "pipeline": []})
    pipeline, rng, found = (
        Pipeline([*source.prepare, *steps]),
        np.random.default_rng(0),
        defaultdict[tuple[str, str], list[Any]](list),
    )
    for number in track(np.resize(rng.permutation(len(dataset)), args.crops).tolist(), "Measuring"):
        scene = dataset[number]
        sample = pipeline({**scene, **scene["eval_ann_info"], "eval_ann_info": None, "rng": rng})
        batch = network.data_preprocessor(pseudo_collate([sample]))
        labels = batch["data_samples"][0].gt_pts_seg.pts_semantic_mask
        if not (known := labels != IGNORE_INDEX).any():
            continue
        log_p, xyz = network(**batch)[known].log_softmax(1), batch["inputs"]["points"][0][known, :3].cpu().numpy()
        losses, entropy = F.nll_loss(log_p, labels[known], reduction="none"), -(log_p.exp() * log_p).sum(1).detach()
        for clusters, name in product([*args.clusters, None], ("none", "entropy")):
            weights = entropy + 1e-12 if name == "entropy" else torch.ones_like(entropy)
            annotator = np.random.default_rng([len(found[str(clusters or "M"), name]), clusters or 0])
            found[str(clusters or "M"), name].append(
                [
                    bias_and_variance(
                        losses,
                        weights,
                        xyz,
                        parameters,
                        count_for_rate(rate, len(xyz)),
                        clusters,
                        args.draws,
                        annotator,
                    )
                    for rate in args.rates
                ]
            )
    if not found:
        raise InputError("no crop has a point of the model's classes")
    results = {key: np.median(values, 0) for key, values in found.items()}
    print("Squared bias, then variance, over the full gradient's squared length; medians over the crops")
    print(f"{'G':<4}{'calibration':<13}" + "".join(f"{f'{100 * rate:g}%':>20}" for rate in args.rates))
    for (clusters, name), values in results.items():
        print(f"{clusters:<4}{name:<13}" + "".join(f"{bias:>11.2f}{variance:>9.2f}" for bias, variance in values))
    plot(results, args.rates, args.output)
    print(f"Wrote {args.output}")


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
