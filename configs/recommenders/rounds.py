_base_ = "../_base_/datasets/descriptors.py"

data = dict(scans=None, voxel_size=None, channels=None)  # as in _base_/datasets/scans.py
recommender = dict(type="rounds", prepare=_base_.descriptors, voxel_size="data.voxel_size")
