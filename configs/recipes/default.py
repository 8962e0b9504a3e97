# A small PointNeXt on shape and height descriptors, with LaDS and MDE-AT: minutes on a CPU.
_base_ = "../aadnet/pointnext-l_aadnet_scans.py"

prepare = [*_base_.prepare, dict(type="AddDescriptors", voxel_size="data.voxel_size")]
train_pipeline = [
    dict(type="LaDS", voxel_size="data.voxel_size", num_points=2048, voxel_level="label"),
    dict(type="RandomScale", scale_range=[0.9, 1.1], mirror=0.5),
    dict(type="RandomRotate"),
    dict(type="NormalizeColour"),
    dict(type="PackPoints", geometry="data.geometry"),
]
test_pipeline = [
    dict(type="VoxelSample", voxel_size="data.voxel_size"),
    dict(type="NormalizeColour"),
    dict(type="PackPoints", geometry="data.geometry"),
]
train_dataloader = dict(dataset=dict(prepare=prepare, pipeline=train_pipeline, samples=400))
val_dataloader = test_dataloader = dict(dataset=dict(prepare=prepare, pipeline=test_pipeline))
model = dict(
    backbone=dict(blocks=[1, 1, 1, 1], strides=[1, 4, 4, 4], neighbours=16, sampler="grid"),
    decode_head=dict(dropout_ratio=0.2, loss_decode=dict(class_weight="data.class_weight")),
)
train_cfg = dict(max_epochs=12)
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=6, interval=1)]
