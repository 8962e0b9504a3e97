# The paper's baseline: label-blind sampling and partial cross-entropy.
_base_ = "pointnext-l_aadnet_scans.py"

_base_.train_dataloader.dataset.pipeline[0].point_level = "random"
model = dict(decode_head=dict(loss_decode=dict(_delete_=True, type="PartialCrossEntropyLoss", label_smoothing=0.2)))
custom_hooks = []
