# Stage 2, recommendation: dual-tier clustering of stage 1's features. batch_size=1 is single-scene clustering.
label_rate = 1e-4  # α
recommender = dict(type="less-is-more", batch_size=8)  # B, with β = B / 2
