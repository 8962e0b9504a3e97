# SemanticKITTI with S3DIS's augmentation. Neither paper uses it, and these sizes are not tuned.
_base_ = "s3dis.py"

data = dict(
    benchmark="semantickitti",
    root="data/mmaad/semantickitti",
    train_splits=["train"],
    val_splits=["val"],
    voxel_size=0.08,
    radius=0.2,
    crop=45000,
)
train_dataloader = dict(dataset=dict(repeats=1))
test_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
