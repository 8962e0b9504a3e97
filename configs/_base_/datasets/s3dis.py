# S3DIS, tested on Area 5, as in PointNeXt's code. tools/prepare.py makes the cache.
_base_ = "scans.py"

data = dict(
    _delete_=True,
    benchmark="s3dis",
    root="data/mmaad/s3dis",
    train_splits=["Area_1", "Area_2", "Area_3", "Area_4", "Area_6"],
    val_splits=["Area_5"],
    scene_list=None,
    # Which labels are seen. The first that is set decides: see HideLabels.
    labels=None,
    per_object=False,
    count=None,
    rate=None,
    mask=None,
    clusters=None,
    val_anchors=None,
    voxel_size=0.04,
    radius=0.1,
    crop=24000,
    point_level="label",  # LaDS; "random" is the baseline's sampling
    voxel_level="random",
)
lads = dict(
    type="LaDS",
    voxel_size="data.voxel_size",
    num_points="data.crop",
    point_level="data.point_level",
    voxel_level="data.voxel_level",
    pad=True,
)
train_pipeline = [lads, *_base_.train_pipeline[1:]]
source = dict(_delete_=True, benchmark="data.benchmark", root="data.root", prepare=_base_.prepare)
choices = {key: f"data.{key}" for key in ("labels", "per_object", "count", "rate", "mask", "clusters")}
train_dataloader = dict(
    _delete_=True,
    total_batch_size=8,  # however many ranks share it
    num_workers=4,
    persistent_workers=True,
    drop_last=True,
    sampler=dict(type="SeededSampler", shuffle=True),
    dataset=dict(
        type="BenchmarkDataset",
        benchmark="data.benchmark",
        root="data.root",
        splits="data.train_splits",
        scene_list="data.scene_list",
        annotation=[dict(type="HideLabels", **choices)],
        prepare=_base_.prepare,
        pipeline=train_pipeline,
        repeats=30,
    ),
)
whole = dict(source, type="BenchmarkTestDataset", splits="data.val_splits")
val_dataloader = dict(dataset=dict(whole, pipeline=_base_.test_pipeline))
passes = dict(type="VoxelViews", voxel_size="data.voxel_size", transforms=_base_.test_pipeline[1:])
test_dataloader = dict(dataset=dict(whole, anchors="data.val_anchors", pipeline=[passes]))
del lads, source, choices, whole, passes
