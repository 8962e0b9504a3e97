"""Training hooks. Importing this package registers them."""

from mmaad.engine.hooks.pseudo_labels import ForestTeacherHook, PseudoLabelHook
from mmaad.engine.hooks.training import AsyncTrainingHook, ProgressHook
