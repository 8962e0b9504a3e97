# The official five-level RandLA-Net for S3DIS. Its inputs are xyz and colour.
model = dict(
    type="PointSegmentor",
    backbone=dict(type="RandLANet", in_channels=3, channels=[16, 64, 128, 256, 512], strides=[4, 4, 4, 4, 2]),
    decode_head=dict(type="RandLAHead", num_classes=13, dropout_ratio=0.5),
)
