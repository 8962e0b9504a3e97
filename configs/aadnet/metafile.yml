# The results are the paper's, and have not been reproduced with mmaad. There are no released weights.
Collections:
  - Name: AADNet
    Metadata:
      Training Techniques: [AdamW]
    Paper:
      Title: "Point Cloud Semantic Segmentation with Sparse and Inhomogeneous Annotations"
    README: configs/aadnet/README.md
Models:
  - Name: pointnext-l_aadnet_s3dis
    In Collection: AADNet
    Config: configs/aadnet/pointnext-l_aadnet_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: S3DIS, Metrics: {mIoU: 60.8}}
  - Name: pointnext-l_aadnet_scannet
    In Collection: AADNet
    Config: configs/aadnet/pointnext-l_aadnet_scannet.py
    Metadata: {Training Data: ScanNet}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: ScanNet, Metrics: {mIoU: 62.5}}
  - Name: randlanet_aadnet_s3dis
    In Collection: AADNet
    Config: configs/aadnet/randlanet_aadnet_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: S3DIS, Metrics: {mIoU: 55.6}}
  - Name: randlanet_aadnet_scannet
    In Collection: AADNet
    Config: configs/aadnet/randlanet_aadnet_scannet.py
    Metadata: {Training Data: ScanNet}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: ScanNet, Metrics: {mIoU: 55.1}}
  - Name: pointnext-l_fixedw_s3dis
    In Collection: AADNet
    Config: configs/aadnet/pointnext-l_fixedw_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: S3DIS, Metrics: {mIoU: 43.3}}
  - Name: pointnext-l_aadnet_supervoxels_s3dis
    In Collection: AADNet
    Config: configs/aadnet/pointnext-l_aadnet_supervoxels_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: S3DIS, Metrics: {mIoU: 61.7}}
  - Name: pointnext-l_aadnet_pseudo-labels_s3dis
    In Collection: AADNet
    Config: configs/aadnet/pointnext-l_aadnet_pseudo-labels_s3dis.py
    Metadata: {Training Data: S3DIS}
    Results:
      - {Task: 3D Semantic Segmentation, Dataset: S3DIS, Metrics: {mIoU: 62.5}}
