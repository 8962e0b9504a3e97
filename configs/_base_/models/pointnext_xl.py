_base_ = "pointnext_l.py"

model = dict(backbone=dict(width=64, blocks=[1, 4, 7, 4, 4]))
