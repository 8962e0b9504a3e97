_base_ = "../less_is_more/3_pointnext-l_label-attention_lads_scans.py"
