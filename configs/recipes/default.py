# Descriptors, a forest on the clicks, and a small PointNeXt that learns from both with LaDS and MDE-AT.
_base_ = ["../aadnet/pointnext-l_aadnet_scans.py", "../_base_/datasets/descriptors.py"]

# "large" is chosen on a GPU, or from 3,000 labels up. data.size overrides that.
sizes = dict(
    small=dict(width=32, blocks=[1, 1, 1, 1], crop=2048, samples=400),
    large=dict(width=48, blocks=[1, 2, 2, 2], crop=4096, samples=2000),
)
train_pipeline = [
    dict(type="LaDS", voxel_size="data.voxel_size", num_points="data.crop", voxel_level="label"),
    dict(type="RandomScale", scale_range=[0.9, 1.1], mirror=0.5),
    dict(type="RandomRotate"),
    dict(type="PackPoints", geometry="data.geometry"),
]
test_pipeline = [
    dict(type="VoxelSample", voxel_size="data.voxel_size", keep_all=True, shuffle="data.shuffle"),
    dict(type="PackPoints", geometry="data.geometry"),
]
train_dataloader = dict(
    dataset=dict(prepare=_base_.descriptors, pipeline=train_pipeline, samples="data.samples", views=[1.0, 0.5])
)
val_dataloader = test_dataloader = dict(dataset=dict(prepare=_base_.descriptors, pipeline=test_pipeline))
model = dict(
    type="ForestSegmentor",
    network_share=0.25,
    backbone=dict(width="data.width", blocks="data.blocks", strides=[1, 4, 4, 4], neighbours=16, sampler="grid"),
    decode_head=dict(
        dropout_ratio=0,
        loss_decode=dict(label_smoothing=0.1, class_weight="data.class_weight"),
        loss_pseudo=dict(type="PartialCrossEntropyLoss", label_smoothing=0.1, loss_weight=3),
    ),
)
optim_wrapper = dict(bfloat16=False)  # it is slower here, where every step has other shapes
train_cfg = dict(max_epochs=4)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=2, interval=1), dict(type="ForestTeacherHook")]
