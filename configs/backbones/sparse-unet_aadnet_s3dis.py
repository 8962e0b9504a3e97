# LaDS and MDE-AT on a sparse convolutional U-Net. It needs CUDA and spconv. Neither paper has such a run.
_base_ = "../aadnet/pointnext-l_aadnet_s3dis.py"

model = dict(
    backbone=dict(_delete_=True, type="SparseUNet", in_channels="data.in_channels", voxel_size="data.voxel_size")
)
