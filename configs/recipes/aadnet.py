_base_ = "../aadnet/pointnext-l_aadnet_scans.py"
