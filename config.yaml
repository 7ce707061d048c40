# The default run. Override keys with --configfile or --config; maps merge and lists are replaced.

# The version of this file's layout.
config_version: 1
# The run's results go to results/<name>/.
name: default

# --- Contra+ ---

# One study an entry. Besides dataset and model (svd, svd-biased or mlp), an entry may set its own
# factors, seed, users, subsets, and any of the last four keys of `protocol`.
experiments:
  - { dataset: ml-100k, model: svd }
# Users who are scored, and further users on whom each method's options are tuned.
users: 100
tuning_users: 20
# Random subsets of each user's ratings that are removed, one retraining each.
subsets: 100
# Items in an explanation.
sizes: [1, 2, 3, 5]
# The base model's training seed, which its retrainings share.
seed: 0
# Explainers to score. NAME-liked is NAME with liked items first, as Contra+ has them.
methods:
  [contra, contra-rating, random, similarity, influence, margin, margin-liked, replay, replay-liked]
# Your own explainers, scored beside those: {my-method: "path/to/file.py:function"}.
explainers: {}
# Retrainings in one job. The value of `subsets` gives a job a user, and 1 a job a model.
# It changes no result.
shard_size: 1000

# Surprise's defaults, but for the factors, which the paper names for ML-1M alone.
svd:
  engine: compiled # or surprise: the same scores, far more slowly
  factors: 32 # the length of p_u and q_i
  epochs: 20 # passes over the ratings
  learning_rate: 0.005 # the step of each update
  regularisation: 0.02 # λ, applied once a rating

protocol:
  min_ratings: 20 # users with fewer are not drawn
  removed_fraction: 0.1 # of a user's ratings, in each subset
  placebos: 10 # retrainings a user with another user's ratings removed
  liked_stars: 4 # "liked" starts here on a scale of 1 to 5, and moves with other scales
  liked_by: [rating, score] # liked by the user's rating or the model's score; tuned if both
  indicator: count # equation 7 counts the shared items; `literal` counts any overlap as 1
  removed_may_return: false # whether a removed item can become the recommendation
  fresh_seeds: false # whether each retraining starts from a seed of its own

# The options that are tried on the tuning users.
tuning:
  svd: # Contra+ on SVD
    gamma: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1] # γ, which shrinks p_u
    target: [1, 2, 3, 4] # S, the score to which the recommendation falls, on a scale of 1 to 5
  mlp: # Contra+ on the MLP
    steps: [500, 1000, 2000] # k
    eta: [0.0001, 0.0005] # η
  similarity:
    measure: [dot, cosine] # between item embeddings
  influence:
    scope: [all, user] # the parameters that may move
    damping: [0.1, 1, 10, 100] # added to the diagonal of the summed loss's Gauss-Newton matrix

# `snakemake sensitivity`: does the verdict on Contra+ depend on how the paper is read?
sensitivity:
  in_every_run: false # whether the default target includes it
  base: { dataset: ml-100k, model: svd, users: 100, subsets: 50 } # as an entry of `experiments`
  variants: # each changes one choice of the base
    - { name: base }
    - { name: biases, model: svd-biased }
    - { name: liked-by-rating, liked_by: [rating] }
    - { name: liked-by-score, liked_by: [score] }
    - { name: removed-may-return, removed_may_return: true }
    - { name: literal-indicator, indicator: literal }
    - { name: fresh-seeds, fresh_seeds: true }
    - { name: factors-16, factors: 16 }
    - { name: factors-64, factors: 64 }
    - { name: seed-1, seed: 1 }
    - { name: seed-2, seed: 2 }
    - { name: seed-3, seed: 3 }

# `snakemake benchmarks`: the SVD engine beside Surprise and Cornac.
svd_benchmark:
  datasets: [ml-100k, ml-1m] # each is timed with every model
  models:
    - { model: svd, factors: 32 }
    - { model: svd, factors: 64 }
    - { model: svd, factors: 128 }
    - { model: svd-biased, factors: 32 }
  repeats: 2 # the fastest counts
