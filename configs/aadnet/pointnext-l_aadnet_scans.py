# AADNet: PointNeXt-L with LaDS and MDE-AT, on your scans.
_base_ = [
    "../_base_/models/pointnext_l.py",
    "../_base_/datasets/scans.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/default_runtime.py",
]

model = dict(
    backbone=dict(in_channels="data.in_channels", radius="data.radius"),
    decode_head=dict(num_classes="data.num_classes", loss_decode=dict(type="MDEATLoss", entropy_weight=0.01)),
)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
