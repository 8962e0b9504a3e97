custom_imports = dict(imports=["own_components"])
recommender = dict(type="farthest")
