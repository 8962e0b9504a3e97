# Table 5: the model's confident predictions become labels. All rooms are held in memory.
_base_ = "pointnext-l_aadnet_s3dis.py"

_base_.custom_hooks.append(dict(type="PseudoLabelHook", start_epoch=50, interval=10))
train_dataloader = dict(persistent_workers=False, dataset=dict(hold_gb=None))
model = dict(decode_head=dict(loss_decode=dict(divisor="labelled"), loss_pseudo=dict(type="PartialCrossEntropyLoss")))
