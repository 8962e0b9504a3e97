"""Show what a config's training pipeline feeds the network, and how many labels survive each step."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import DATASETS, init_default_scope

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.inert import check_info_files
from mmaad.datasets.transforms.sample import get_points
from mmaad.engine.arguments import settings_parser
from mmaad.engine.configs import read_config
from mmaad.engine.resolve import resolve
from mmaad.errors import exit_on_bad_input
from mmaad.evaluation.picture import Panel, draw
from mmaad.evaluation.render import View, class_colours, paint
from mmaad.io.atomic import check_named


def main() -> None:
    parser = settings_parser(__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("pipeline.png"), help="a picture of the first three")
    parser.add_argument("--samples", type=int, default=20)
    args = parser.parse_args()
    check_named(args.output, ".png")
    config = resolve(read_config(args.config, args.cfg_options))
    init_default_scope(config.get("default_scope", "mmaad"))
    check_info_files(config.train_dataloader.dataset)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    ignore, counts = dataset.metainfo.get("ignore_index", IGNORE_INDEX), defaultdict(list)

    def counting(name: str, transform: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def run(results: Any) -> Any:
            if "points" in (results := transform(results)) and "pts_semantic_mask" in results:
                counts[name].append((len(get_points(results)), np.sum(results["pts_semantic_mask"] != ignore)))
            return results

        return run

    steps = [counting(f"{n}. {type(step).__name__}", step) for n, step in enumerate(dataset.pipeline.transforms, 1)]
    dataset.pipeline.transforms = [counting("the scene", lambda results: results), *steps]
    np.random.seed(0)
    names, panels = dataset.metainfo.get("classes", []), list[Panel]()
    colours = class_colours(range(19, 19 + len(names)))  # codes that have no customary colour
    for number in np.resize(np.random.permutation(len(dataset)), max(1, args.samples)):
        sample = dataset[int(number)]
        if len(panels) < 3:
            points, labels = (
                sample["inputs"]["points"].numpy(),
                sample["data_samples"].gt_pts_seg.pts_semantic_mask.numpy(),
            )
            features = np.resize(points[:, 3:6].T if points.shape[1] > 3 else points[:, 2], (3, len(points))).T
            shades = (features - features.min(0)) / (np.ptp(features, axis=0) + 1e-9)
            rows = np.flatnonzero(labels != ignore)
            title, rows = f"{len(points):,} points, {len(rows):,} labels", rows[:: 1 + len(rows) // 500]
            panels.append(Panel(title, View.of(points[:, :3]), shades, rows, paint(19 + labels[rows], colours)))
    print(f"{'after':<28}{'points':>12}{'labels':>12}{'samples without':>18}")
    for name, pairs in counts.items():
        points, labels = np.array(pairs).T
        print(f"{name:<28}{points.mean():>12,.0f}{labels.mean():>12,.1f}{np.mean(labels == 0):>18.0%}")
    draw(args.output, panels, dict(zip(names, colours.values())))
    print(f"Wrote {args.output}. Its colours are the first three input features.")


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
