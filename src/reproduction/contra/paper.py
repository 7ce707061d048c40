"""What the Contra+ paper compares, by our names for it. Planning imports this: no pandas."""

SVD, BIASED_SVD = "svd", "svd-biased"
# The paper leaves its network's training open. Only with our smooth recipe is a removal not noise.
MLP, RELU_MLP = "mlp-smooth", "mlp"

# With the words that the claims use.
BASELINES = {"random": "random", "similarity": "item similarity", "influence": "influence"}
# Ours: it never looks at the recommendation.
CONTROL = "blind"

DATASETS = ("ml-100k", "ml-1m", "netflix")
FACTORS = (32, 64, 128)
SIZES = (1, 2, 3, 5)
USERS = SUBSETS = 100
