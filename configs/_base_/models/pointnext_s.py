_base_ = "pointnext_l.py"

model = dict(backbone=dict(blocks=[1, 1, 1, 1, 1], sa_layers=2, sa_residual=True))
