# AADNet on ScanNet with 20 points a scene, with the authors' mask and their divisor.
_base_ = [
    "../_base_/models/pointnext_l.py",
    "../_base_/datasets/scannet.py",
    "../_base_/schedules/step_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(mask="uniform-20")
model = dict(
    backbone=dict(in_channels="data.in_channels", radius="data.radius"),
    decode_head=dict(
        num_classes="data.num_classes",
        global_max=True,
        loss_decode=dict(type="MDEATLoss", label_smoothing=0, divisor="all"),
    ),
)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
