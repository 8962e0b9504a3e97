# AADNet on SemanticKITTI at 0.1%. The paper has no such run.
_base_ = [
    "../_base_/models/pointnext_l.py",
    "../_base_/datasets/semantickitti.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(rate=0.001)
model = dict(
    backbone=dict(in_channels="data.in_channels", radius="data.radius"),
    decode_head=dict(num_classes="data.num_classes", loss_decode=dict(type="MDEATLoss")),
)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
