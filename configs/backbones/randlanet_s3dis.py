# The official RandLA-Net, fully supervised. Unlike there, a voxel keeps one of its points and not their mean, crops
# are centred at random and start at z = 0, and testing is by voxel passes.
_base_ = [
    "../_base_/models/randlanet.py",
    "../_base_/datasets/s3dis.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(crop=40960)
features = [
    dict(type="CentrePoints"),
    dict(type="NormalizeColour", mean=[0, 0, 0], std=[1, 1, 1]),
    dict(type="PackPoints", geometry="data.geometry"),
]
train_pipeline, test_pipeline = [_base_.train_pipeline[0], *features], [_base_.test_pipeline[0], *features]
train_dataloader = dict(total_batch_size=6, dataset=dict(annotation=[], pipeline=train_pipeline, repeats=15))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
_base_.test_dataloader.dataset.pipeline[0].transforms = features
# 1 / (the class's share of the points + 0.02)
weights = [4.97, 5.76, 3.52, 26.96, 24.89, 21.89, 13.82, 18.2, 15.99, 40.38, 11.24, 30.92, 7.04]
model = dict(
    decode_head=dict(
        num_classes="data.num_classes",
        loss_decode=dict(type="PartialCrossEntropyLoss", label_smoothing=0, class_weight=weights),
    )
)
optim_wrapper = dict(_delete_=True, type="CpuAmpOptimWrapper", optimizer=dict(type="Adam", lr=0.01))
param_scheduler = dict(_delete_=True, type="ExponentialLR", gamma=0.95, by_epoch=True)
auto_scale_lr = dict(base_batch_size=6)
del features, weights
