# PointNeXt-L for S3DIS: colour and height in, 13 classes out.
model = dict(
    type="PointSegmentor",
    backbone=dict(
        type="PointNeXt",
        in_channels=4,
        width=32,
        blocks=[1, 3, 5, 3, 3],
        strides=[1, 4, 4, 4, 4],
        radius=0.1,
        neighbours=32,
    ),
    decode_head=dict(
        type="SegmentationHead",
        num_classes=13,
        dropout_ratio=0.5,
        loss_decode=dict(type="PartialCrossEntropyLoss", label_smoothing=0.2),
    ),
)
