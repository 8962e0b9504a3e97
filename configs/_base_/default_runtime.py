default_scope = "mmaad"
randomness = dict(seed=0)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    # MMEngine deletes the oldest checkpoint before it writes a new one, so keep at least two.
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2),
)
env_cfg = dict(dist_cfg=dict(backend="nccl"))
sync_bn = "torch"  # with several ranks, as in PointNeXt
load_from = None
resume = False
