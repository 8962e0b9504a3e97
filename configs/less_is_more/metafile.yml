# The results are the paper's, and have not been reproduced with mmaad. There are no released weights.
Collections:
  - Name: Less Is More
    Metadata:
      Training Techniques: [AdamW]
    Paper:
      Title: "Less Is More: Label Recommendation for Weakly Supervised Point Cloud Semantic Segmentation"
    README: configs/less_is_more/README.md
Models:
  - Name: 3_pointnext-l_label-attention_lads_s3dis
    In Collection: Less Is More
    Config: configs/less_is_more/3_pointnext-l_label-attention_lads_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results: []
  - Name: 3_pointnext-l_label-attention_lads_scannet
    In Collection: Less Is More
    Config: configs/less_is_more/3_pointnext-l_label-attention_lads_scannet.py
    Metadata: {Training Data: ScanNet}
    Results: []
