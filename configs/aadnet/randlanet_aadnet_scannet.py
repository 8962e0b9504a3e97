# AADNet with the four-level RandLA-Net on ScanNet. The authors published no config, so this has PointNeXt's recipe.
_base_ = [
    "../_base_/models/randlanet_4.py",
    "../_base_/datasets/scannet.py",
    "../_base_/schedules/step_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(mask="uniform-20")
model = dict(
    backbone=dict(in_channels="data.in_channels"),
    decode_head=dict(
        num_classes="data.num_classes", loss_decode=dict(type="MDEATLoss", label_smoothing=0, divisor="all")
    ),
)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
