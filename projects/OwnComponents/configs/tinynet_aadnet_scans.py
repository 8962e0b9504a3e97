_base_ = [__import__("mmaad").config_path("aadnet/pointnext-l_aadnet_scans.py")]

custom_imports = dict(imports=["own_components"])
model = dict(backbone=dict(_delete_=True, type="TinyNet", in_channels="data.in_channels", radius="data.radius"))
