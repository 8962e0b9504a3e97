# MMDetection3D's segmentor, dataset, pipeline and metric, with 0.1% of the labels. This runs on a CPU too.
_base_ = [
    "mmdet3d::_base_/datasets/s3dis-seg.py",
    "mmdet3d::_base_/schedules/seg-cosine-50e.py",
    "mmdet3d::_base_/default_runtime.py",
]

ignore_index, num_points = 13, 4096
loading = [
    dict(type="LoadPointsFromFile", coord_type="DEPTH", use_color=True, load_dim=6, use_dim=6),
    dict(type="LoadAnnotations3D", with_bbox_3d=False, with_label_3d=False, with_seg_3d=True),
    dict(type="PointSegClassMapping"),
]
train_pipeline = [
    *loading,
    dict(type="mmaad.HideLabels", rate=0.001, ignore_index=ignore_index),  # or labels="clicks.csv"
    dict(type="mmaad.MarkAnchors", voxel_size=0.04),
    dict(type="mmaad.LaDS", voxel_size=0.04, num_points=num_points, ignore_index=ignore_index, pad=True),
    dict(type="NormalizePointsColor", color_mean=None),
    dict(type="Pack3DDetInputs", keys=["points", "pts_semantic_mask"]),
]
test_pipeline = [
    *loading,
    dict(type="mmaad.MarkAnchors", voxel_size=0.04),  # there are none here, so the neck takes random points
    dict(type="NormalizePointsColor", color_mean=None),
    dict(type="Pack3DDetInputs", keys=["points"]),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
tta_pipeline = [
    *test_pipeline[:-1],
    dict(
        type="TestTimeAug",
        transforms=[[dict(type="mmaad.RandomRotate") for _ in range(4)], [test_pipeline[-1]]],
    ),
]

model = dict(
    type="EncoderDecoder3D",
    data_preprocessor=dict(type="Det3DDataPreprocessor"),
    backbone=dict(
        type="mmaad.AnchoredBackbone",
        marker_index=6,  # after xyz and colour
        backbone=dict(type="PointNeXt", in_channels=3, width=32, blocks=[1, 2, 2, 1], strides=[1, 4, 4, 4]),
    ),
    neck=dict(type="mmaad.LabelAttention", in_channels=256),
    decode_head=dict(
        type="mmaad.SegmentationHead",
        in_channels=[32, 64, 128, 256],
        num_classes=13,
        ignore_index=ignore_index,
        loss_decode=dict(type="mmaad.MDEATLoss"),
    ),
    train_cfg=dict(),
    # Each block is cut into random sets of points, which are about as dense as LaDS's crops.
    test_cfg=dict(
        mode="slide", num_points=num_points, block_size=1.5, sample_rate=0.5, use_normalized_coord=False, batch_size=8
    ),
)
custom_hooks = [dict(type="mmaad.AsyncTrainingHook", start_epoch=25, interval=5)]
del loading
