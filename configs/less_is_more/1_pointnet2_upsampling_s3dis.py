# Stage 1 on S3DIS. The pretext task reads no label.
_base_ = "1_pointnet2_upsampling_scans.py"

data = dict(
    _delete_=True,
    benchmark="s3dis",
    root="data/mmaad/s3dis",
    train_splits=["Area_1", "Area_2", "Area_3", "Area_4", "Area_6"],
    voxel_size=0.04,
    radius=0.1,
    crop=24000,
)
scans = _base_.train_dataloader.dataset
scans.pipeline[0].update(num_points="data.crop", pad=True)
train_dataloader = dict(
    _delete_=True,
    total_batch_size=32,
    num_workers=4,
    persistent_workers=True,
    sampler=dict(type="SeededSampler", shuffle=True),
    dataset=dict(
        type="BenchmarkDataset",
        benchmark="data.benchmark",
        root="data.root",
        splits="data.train_splits",
        annotation=[dict(type="HideLabels", count=0)],
        prepare=scans.prepare,
        pipeline=scans.pipeline,
        repeats=30,
    ),
)
del scans
