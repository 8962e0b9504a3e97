# Table 4's FixedW: the baseline, with each label weighted by the inverse of the labels' density.
_base_ = "pointnext-l_aadnet_s3dis.py"

data = dict(point_level="random")
_base_.train_dataloader.dataset.pipeline.insert(1, dict(type="WeighByDensity", radius=0.4))
model = dict(decode_head=dict(loss_decode=dict(type="PartialCrossEntropyLoss")))
