# The same with MMDetection3D's own PointNet++ and head, whose operators need CUDA.
_base_ = "pointnext_weak_s3dis-seg.py"

model = dict(
    backbone=dict(
        backbone=dict(
            _delete_=True,
            _scope_="mmdet3d",
            type="PointNet2SASSG",
            in_channels=6,
            num_points=(1024, 256, 64, 16),
            radius=(0.1, 0.2, 0.4, 0.8),
            num_samples=(32, 32, 32, 32),
            sa_channels=((32, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512)),
            fp_channels=(),
        )
    ),
    neck=dict(in_channels=512),
    decode_head=dict(
        _delete_=True,
        type="PointNet2Head",
        fp_channels=((768, 256, 256), (384, 256, 256), (320, 256, 128), (128, 128, 128, 128)),
        channels=128,
        num_classes=13,
        ignore_index=13,
        loss_decode=dict(type="mmaad.MDEATLoss"),
    ),
)
