# AADNet with the four-level RandLA-Net: PointNeXt's recipe with smaller crops and no rotation.
_base_ = [
    "../_base_/models/randlanet_4.py",
    "../_base_/datasets/s3dis.py",
    "../_base_/schedules/cosine_100e.py",
    "../_base_/benchmark_runtime.py",
]

data = dict(mask="uniform-0.01%", crop=12000)
train_pipeline = [step for step in _base_.train_pipeline if step["type"] != "RandomRotate"]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
model = dict(decode_head=dict(num_classes="data.num_classes", loss_decode=dict(type="MDEATLoss", divisor="all")))
custom_hooks = [dict(type="AsyncTrainingHook", start_epoch=50, interval=5)]
