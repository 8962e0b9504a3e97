_base_ = "pointnext_l.py"

model = dict(backbone=dict(blocks=[1, 2, 3, 2, 2]))
