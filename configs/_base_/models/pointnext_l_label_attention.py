# PointNeXt-L for S3DIS with δ and LabelAttention. Its points are xyz, colour, the anchors' marker, and height.
_base_ = "pointnext_l.py"

encoder = _base_.model.backbone
encoder.update(blocks=[1, 3, 5, 3, 1], position_encoding=True)
model = dict(
    backbone=dict(_delete_=True, type="AnchoredBackbone", marker_index=-2, backbone=encoder),
    neck=dict(type="LabelAttention", variant="label", num_anchors=16),
)
del encoder
