# Stage 2 on S3DIS or ScanNet: every room is read whole and is one scene, eight at a time.
_base_ = "2_cross-scene_scans.py"

scans_at_once = 8  # keep it a multiple of the batch size
recommender = dict(scene_voxels=10**9)
