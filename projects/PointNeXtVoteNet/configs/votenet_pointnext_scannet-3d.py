# MMDetection3D's VoteNet on mmaad's PointNeXt. Of 40,000 points, 1,000 become seeds.
_base_ = "mmdet3d::votenet/votenet_8xb8_scannet-3d.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="mmaad.DecodedBackbone",
        backbone=dict(
            type="PointNeXt",
            in_channels=1,  # the height
            width=32,
            blocks=[1, 2, 3, 2, 2],
            strides=[1, 20, 2, 2, 2],
            radius=0.2,
        ),
        fp_channels=((256, 256), (256, 256)),
    )
)
