# Scans and a click file, with PointNeXt's augmentation for S3DIS.
# Strings such as "data.voxel_size" are filled in from this block before the run: see docs/configs.md.
data = dict(
    scans=None,  # files and folders to train on
    labels=None,  # the click file; without one, the scans' own class field
    classes=None,  # None: every class that has a label
    val_scans=None,  # scans with true classes, for validation and tools/test.py
    val_anchors=None,  # a click file whose positions are LabelAttention's anchors in those scans
    reading=None,  # dict(columns=..., keep=...), as the commands' options
    voxel_size=None,  # metres; None: from the spacing of the points
    radius=None,  # metres; None: 2.5 voxels
    channels=None,  # of rgb, intensity and returns; None: those that every scan has
)
prepare = [dict(type="PointsFromScan", channels="data.channels")]
train_pipeline = [
    dict(type="LaDS", voxel_size="data.voxel_size", num_points=24000),
    dict(type="AppendHeight"),
    dict(type="AutoContrast", prob=0.2),
    dict(type="RandomScale", scale_range=[0.9, 1.1]),
    dict(type="CentrePoints"),
    dict(type="RandomRotate"),
    dict(type="RandomJitter", sigma=0.005, clip=0.02),
    dict(type="DropColour", prob=0.2),
    dict(type="NormalizeColour"),
    dict(type="PackPoints", geometry="data.geometry"),
]
test_pipeline = [
    dict(type="VoxelSample", voxel_size="data.voxel_size"),
    dict(type="AppendHeight"),
    dict(type="CentrePoints"),
    dict(type="NormalizeColour"),
    dict(type="PackPoints", geometry="data.geometry"),
]
train_dataloader = dict(
    batch_size=8,
    num_workers=None,  # some on a GPU, and none on a CPU
    drop_last=True,
    sampler=dict(type="SeededSampler", shuffle=True),
    dataset=dict(
        type="ScanDataset",
        scans="data.scans",
        reading="data.reading",
        labels="data.labels",
        classes="data.classes",
        prepare=prepare,
        pipeline=train_pipeline,
        repeats=30,
    ),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(
        type="ScanTestDataset",
        scans="data.val_scans",
        reading="data.reading",
        classes="data.classes",
        prepare=prepare,
        pipeline=test_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(type="SegmentationMetric")
val_cfg = dict()
test_cfg = dict()
