"""A list of transforms, run in order."""

from collections.abc import Callable, Sequence
from typing import Any

from mmaad.registry import TRANSFORMS, build_part

Sample = dict[str, Any]
Steps = Sequence[dict[str, Any]]


class Pipeline:
    """Transforms from their configs. The caller's dict is not changed."""

    def __init__(self, configs: Steps) -> None:
        self.transforms: list[Callable[[Sample], Sample]] = [build_part(TRANSFORMS, config) for config in configs]

    def __call__(self, results: Sample) -> Sample:
        results = dict(results)
        for transform in self.transforms:
            results = transform(results)
        return results
