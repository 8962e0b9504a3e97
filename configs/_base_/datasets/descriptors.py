# From a scan to points with descriptors, for the default recipe and the default recommender.
descriptors = [
    dict(type="PointsFromScan", channels="data.channels"),
    dict(type="SortPoints", column_width="data.radius"),
    dict(type="NormalizeColour", mean=[0.5, 0.5, 0.5], std=[0.5, 0.5, 0.5]),
    dict(type="AddDescriptors", voxel_size="data.voxel_size"),
]
