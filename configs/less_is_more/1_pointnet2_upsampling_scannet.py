# Stage 1 on ScanNet. The pretext task reads no label.
_base_ = "1_pointnet2_upsampling_s3dis.py"

data = dict(
    benchmark="scannet", root="data/mmaad/scannet", train_splits=["train"], voxel_size=0.02, radius=0.05, crop=64000
)
train_dataloader = dict(dataset=dict(repeats=6))
