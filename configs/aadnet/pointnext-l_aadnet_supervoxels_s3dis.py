# Table 5: each label spreads to its supervoxel. All rooms are segmented at the start, and held in memory.
_base_ = "pointnext-l_aadnet_s3dis.py"

_base_.train_dataloader.dataset.prepare.append(dict(type="ExpandToSupervoxels", voxel_size="data.voxel_size"))
train_dataloader = dict(dataset=dict(hold_gb=None))
