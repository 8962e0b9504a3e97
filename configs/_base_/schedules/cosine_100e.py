# PointNeXt's schedule for S3DIS.
train_cfg = dict(by_epoch=True, max_epochs=100, val_interval=1)
optim_wrapper = dict(
    type="CpuAmpOptimWrapper",  # bfloat16 on CPUs that have it, unless bfloat16=False
    optimizer=dict(type="AdamW", lr=0.01, weight_decay=1e-4),
    paramwise_cfg=dict(bias_decay_mult=0, norm_decay_mult=0),
    clip_grad=dict(max_norm=10),
)
param_scheduler = dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=True)
auto_scale_lr = dict(enable=False, base_batch_size=8)
