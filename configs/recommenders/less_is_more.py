# Less Is More's first two stages in one go. The network is the paper's; the schedule is cut to suit a CPU.
_base_ = ["../less_is_more/1_pointnet2_upsampling_scans.py", "../less_is_more/2_cross-scene_scans.py"]

_base_.train_dataloader.dataset.pipeline[0].num_points = 4096
train_dataloader = dict(batch_size=2, dataset=dict(samples=100))
train_cfg = dict(max_epochs=4)
