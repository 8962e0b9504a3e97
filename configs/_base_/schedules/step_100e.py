# PointNeXt's schedule for ScanNet.
_base_ = "cosine_100e.py"

optim_wrapper = dict(optimizer=dict(lr=0.001))
param_scheduler = dict(_delete_=True, type="MultiStepLR", milestones=[69, 89], gamma=0.1, by_epoch=True)
auto_scale_lr = dict(base_batch_size=16)
