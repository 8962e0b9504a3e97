# ScanNet, as in PointNeXt's code: the whole scene is augmented before it is cropped.
_base_ = "s3dis.py"

data = dict(
    benchmark="scannet",
    root="data/mmaad/scannet",
    train_splits=["train"],
    val_splits=["val"],
    voxel_size=0.02,
    radius=0.05,
    crop=64000,
)
colour = dict(type="NormalizeColour", mean=[0.46259782, 0.46253258, 0.46253258], std=[0.693565, 0.6852543, 0.68061745])
features = [
    dict(type="CentrePoints", corner=True),
    dict(type="AppendXYZ"),
    dict(type="AppendHeight"),
    dict(type="PackPoints", geometry="data.geometry"),
]
train_pipeline = [
    dict(type="RandomRotate"),
    dict(type="RandomScale", scale_range=[0.8, 1.2], anisotropic=False, mirror=0.2),
    dict(type="AutoContrast", prob=0.2),
    dict(type="DropColour", prob=0.2),
    colour,
    _base_.train_pipeline[0],
    *features,
]
test_pipeline = [_base_.test_pipeline[0], colour, *features]
train_dataloader = dict(total_batch_size=16, dataset=dict(pipeline=train_pipeline, repeats=6))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
_base_.test_dataloader.dataset.pipeline[0].transforms = test_pipeline[1:]
del colour, features
