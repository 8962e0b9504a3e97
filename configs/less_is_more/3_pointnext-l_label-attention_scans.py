# Stage 3 without LaDS, as in the paper's ablations.
_base_ = "3_pointnext-l_label-attention_lads_scans.py"

_base_.train_dataloader.dataset.pipeline[0].point_level = "random"
