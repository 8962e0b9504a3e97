# Stage 1, inductive bias learning: PointNet++ learns 2x upsampling, with no labels.
_base_ = ["../_base_/schedules/cosine_100e.py", "../_base_/default_runtime.py"]

data = dict(scans=None, voxel_size=None, radius=None, channels=None)  # as in _base_/datasets/scans.py
model = dict(
    type="InductiveBiasLearner",
    backbone=dict(type="PointNet2", in_channels="data.in_channels", radius="data.radius"),
    head=dict(type="UpsamplingHead", ratio=2),
)
test_pipeline = [
    dict(type="VoxelSample", voxel_size="data.voxel_size"),
    dict(type="AppendHeight"),
    dict(type="NormalizeColour"),
    dict(type="PackPoints"),
]
train_dataloader = dict(
    batch_size=32,
    num_workers=None,  # some on a GPU, and none on a CPU
    sampler=dict(type="SeededSampler", shuffle=True),
    dataset=dict(
        type="UnlabelledScanDataset",
        scans="data.scans",
        reading="data.reading",
        prepare=[dict(type="PointsFromScan", channels="data.channels")],
        pipeline=[
            dict(type="LaDS", voxel_size="data.voxel_size", num_points=24000, point_level="random"),
            dict(type="AppendHeight"),
            dict(type="AutoContrast", prob=0.2),
            dict(type="DropColour", prob=0.2),
            dict(type="NormalizeColour"),
            dict(type="PackPoints"),
        ],
        repeats=30,
    ),
)
train_cfg = dict(max_epochs=30)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=32)
