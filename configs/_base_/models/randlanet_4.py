# The four-level RandLA-Net of AADNet's authors. Its inputs are xyz, colour and height.
_base_ = "randlanet.py"

model = dict(backbone=dict(in_channels=4, channels=[16, 64, 128, 256], strides=[4, 4, 4, 4]))
