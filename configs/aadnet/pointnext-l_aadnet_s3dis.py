# AADNet on S3DIS at 0.01%, with the authors' mask and their divisor.
_base_ = [
    "../_base_/models/pointnext_l.py",
    "../_base_/datasets/s3dis.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(mask="uniform-0.01%")
model = dict(
    backbone=dict(in_channels="data.in_channels", radius="data.radius"),
    decode_head=dict(num_classes="data.num_classes", loss_decode=dict(type="MDEATLoss", divisor="all")),
)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
