"""mmaad's registries: children of MMEngine's, under the scope "mmaad"."""

from typing import Any

import mmengine
from mmengine.registry import Registry

from mmaad.errors import InputError


def _child(parent: Registry, *locations: str) -> Registry:
    return Registry(parent.name, parent=parent, scope="mmaad", locations=list(locations))


DATASETS = _child(mmengine.DATASETS, "mmaad.datasets.registered")
DATA_SAMPLERS = _child(mmengine.DATA_SAMPLERS, "mmaad.datasets.registered")
TRANSFORMS = _child(mmengine.TRANSFORMS, "mmaad.datasets.transforms")
MODELS = _child(mmengine.MODELS, "mmaad.models")
METRICS = _child(mmengine.METRICS, "mmaad.evaluation.metric", "mmaad.evaluation.submission")
HOOKS = _child(mmengine.HOOKS, "mmaad.engine.hooks")
OPTIM_WRAPPERS = _child(mmengine.OPTIM_WRAPPERS, "mmaad.engine.precision")
# Without a child of this scope, MMEngine warns each time that it builds one of these.
for _name in (
    "EVALUATOR",
    "LOG_PROCESSORS",
    "LOOPS",
    "OPTIM_WRAPPER_CONSTRUCTORS",
    "OPTIMIZERS",
    "PARAM_SCHEDULERS",
    "VISBACKENDS",
    "VISUALIZERS",
):
    _child(getattr(mmengine, _name), "mmaad.registry")
RECOMMENDERS = Registry("recommender", scope="mmaad", locations=["mmaad.recommenders"])


def build_part(registry: Registry, config: dict[str, Any], **defaults: Any) -> Any:
    """Build a nested config. A bare name means mmaad's component, also inside another project's config."""
    try:
        return registry.build({"_scope_": "mmaad", **defaults, **config})
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the config of {config.get('type')} is not valid: {error}") from error
