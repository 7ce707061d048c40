"""The MLP recommender: three linear layers on the joined embeddings (equation 3)."""
