# Stage 3 on ScanNet. Set data.labels to stage 2's click file.
_base_ = [
    "../_base_/models/pointnext_l_label_attention.py",
    "../_base_/datasets/scannet.py",
    "../_base_/schedules/step_100e.py",
    "../_base_/benchmark_runtime.py",
]

prepare = [*_base_.prepare, dict(type="MarkAnchors", voxel_size="data.voxel_size")]
train_dataloader = dict(dataset=dict(prepare=prepare))
val_dataloader = test_dataloader = dict(dataset=dict(prepare=prepare))
model = dict(
    backbone=dict(marker_index=6, in_channels="data.in_channels", backbone=dict(radius="data.radius")),
    decode_head=dict(num_classes="data.num_classes", global_max=True, loss_decode=dict(label_smoothing=0)),
)
