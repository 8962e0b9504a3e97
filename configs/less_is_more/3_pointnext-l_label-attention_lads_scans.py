# Stage 3, segmentation: PointNeXt-L with δ and LabelAttention, and LaDS.
_base_ = [
    "../_base_/models/pointnext_l_label_attention.py",
    "../_base_/datasets/scans.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/default_runtime.py",
]

prepare = [*_base_.prepare, dict(type="MarkAnchors", voxel_size="data.voxel_size")]
train_dataloader = dict(dataset=dict(prepare=prepare))
val_dataloader = test_dataloader = dict(dataset=dict(prepare=prepare, anchors="data.val_anchors"))
model = dict(
    backbone=dict(in_channels="data.in_channels", backbone=dict(radius="data.radius")),
    decode_head=dict(num_classes="data.num_classes"),
)
