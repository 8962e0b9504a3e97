# As in PointNeXt, the best validation score picks the checkpoint to test.
_base_ = "default_runtime.py"

default_hooks = dict(checkpoint=dict(save_best="miou", rule="greater"))
