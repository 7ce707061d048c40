# The default run. Override keys with --configfile or --config; maps merge and lists are replaced.

# An overlay may state the `config_version` that it is written for. Without one, that is 1.

# The run's results go to results/<name>/.
name: default

# --- Data ---

# A folder of data sets that you already have, one sub-folder each (ml-100k/u.data and so on).
# null: the folder that CONTRASHIFT_DATA names, if it is set. What is not there is downloaded.
data_folder: null

# Your own data sets, by name; see docs/your-data.md. For example:
#   datasets:
#     books: {ratings: data/books.csv, titles: data/book-titles.csv}
datasets: {}

# Seed of the cut to about 600,000 ratings, where the data folder holds the whole Netflix Prize.
netflix_cut_seed: 0

# --- Contra+ ---

# One study an entry. Besides dataset and model (svd, svd-biased, mlp-smooth, mlp, ease, bpr or one
# of `models`), it may set its own factors and parts of `tuning`, any key from `users` to `top`,
# and any of the last five of `protocol`. `skip_methods` leaves methods out, and `further: false`
# leaves out the analyses that no verdict needs, such as transfer. A model whose training is mostly
# noise stops the run, unless it is `mlp` or its entry has `allow_noise: true`.
experiments:
  # The paper's protocol: 100 users × 100 subsets, each retrained alone.
  - &default
    dataset: ml-100k
    model: svd
    skip_methods: [margin-liked, replay-liked]
    further: false
    top: [1, 5, 10]
  # Every user: the first replicate of the published study. The check on sharing reuses the
  # retrainings of the study above.
  - &wide
    <<: *default
    users: 743
    tuning_users: 200
    users_per_retraining: 10
    users_alone: 120
    skip_methods: [margin, margin-liked, replay, replay-liked]
    top: [1]
  # The MLP, on few users and subsets to keep the run short.
  - { <<: *wide, model: mlp-smooth, users: 100, tuning_users: 20, subsets: 20, users_alone: 5, placebos: 4 }
# Users who are scored, and further users on whom each method's options are tuned.
users: 100
tuning_users: 20
# Random subsets of each user's ratings that are removed, one retraining each.
subsets: 100
# How often each experiment is repeated, with a new seed, users and subsets. With several, intervals
# come from their spread. Raising it redoes nothing.
replicates: 1
# With N above 0, an experiment is judged by the mean of N models from other seeds, which no method
# sees. A retraining then trains all N. No claim of the paper is decided on such a study.
judge_seeds: 0
# How many users' subsets are removed in one retraining. 1 is the paper's protocol, and about 1% of
# the data's users is safe for SVD. Above 1, `users_alone` users are also retrained alone.
users_per_retraining: 1
users_alone: 20
# Whether each study is also scored as the paper prints it: with removed items free to return.
as_printed: true
# The base model's training seed, which its retrainings share.
seed: 0
# A change means that the recommendation leaves the top K, for each of these K up to 10.
top: [1]
# Items in an explanation.
sizes: [1, 2, 3, 5]
# Explainers to score; docs/explainers.md has more. NAME-lead explains the lead over the
# rivals, and NAME-liked is NAME with liked items first, as Contra+ has them.
methods:
  [contra, contra-rating, random, similarity, influence, blind, margin, margin-liked, replay, replay-liked]
# The method that the tables test the others against. null: random, or else the first.
against: null
# Your own explainers and models, as {NAME: "path/to/file.py:function"}; see docs/benchmark.md.
explainers: {}
models: {}
# Retrainings in one job. The value of `subsets` gives a job a user, and 1 a job a model.
# It changes no result. null: 1,000 on the CPU and 10,000 on a GPU.
shard_size: null
# The longest that a cluster job may ask for, if your partition has a limit.
max_job_minutes: null

# Where the families in `device_for` are trained and retrained: cpu or cuda. `auto` means cpu;
# see docs/gpu.md. Devices round differently, so a change retrains.
device: cpu
device_for: [mlp] # or [svd, mlp]

# A model family's keys stand with their defaults in src/contrashift/models/NAME/__init__.py, and
# are listed in docs/configuration.md. For example:
#   svd: { factors: 64, epochs: 30 }
#   mlp: { choose_among: { factors: [], learning_rates: [] } }

protocol:
  min_ratings: 20 # users with fewer are not drawn
  removed_fraction: 0.1 # of a user's ratings, in each subset
  liked_stars: 4 # "liked" starts here on a scale of 1 to 5, and moves with other scales
  placebos: 10 # retrainings a user with another user's ratings removed
  liked_by: [rating, score] # liked by the user's rating or the model's score; tuned if both
  indicator: count # equation 7 counts the shared items; `literal` counts any overlap as 1
  removed_may_return: false # whether a removed item can be recommended, in the variant `main`
  fresh_seeds: false # whether each retraining starts from a seed of its own

# The options that are tried on the tuning users. A method's file has its own grid, and a family's
# has that of Contra+. For example:
#   tuning: { svd: { gamma: [0.5, 1] }, influence: { damping: [10] } }
tuning: {}

# `snakemake sensitivity`: does the verdict on Contra+ depend on how the paper is read?
sensitivity:
  in_every_run: false # whether the default target starts it; it keeps an existing one up to date
  base: { dataset: ml-100k, model: svd, users: 100, subsets: 50 } # as an entry of `experiments`
  variants: # each changes the base as an entry of `experiments` would
    - { name: base }
    - { name: biases, model: svd-biased }
    - { name: biases-low-damping, model: svd-biased, tuning: { influence: { damping: [0.1] } } }
    - { name: liked-by-rating, liked_by: [rating] }
    - { name: liked-by-score, liked_by: [score] }
    - { name: removed-may-return, removed_may_return: true }
    - { name: biases-may-return, model: svd-biased, removed_may_return: true }
    - { name: literal-indicator, indicator: literal }
    - { name: fresh-seeds, fresh_seeds: true }
    - { name: factors-16, factors: 16 }
    - { name: factors-64, factors: 64 }
    - { name: seed-1, seed: 1 }
    - { name: seed-2, seed: 2 }
    - { name: seed-3, seed: 3 }
  further_variants: [] # the same, so that an overlay can add to that list

# `snakemake benchmarks`: the SVD engine beside Surprise and Cornac. BPR and influence are timed on
# the same data sets.
svd_benchmark:
  datasets: [ml-100k, ml-1m] # each is timed with every model
  models:
    - { model: svd, factors: 32 }
    - { model: svd, factors: 64 }
    - { model: svd, factors: 128 }
    - { model: svd-biased, factors: 32 }
  repeats: 2 # the fastest counts

# EASE beside Cornac, and lists for visitors and for all users beside implicit.
ease_benchmark:
  datasets: [ml-1m, ml-latest-small]
  synthetic_ratings: [10000000] # each with a tenth as many users, and a fiftieth as many items
  repeats: 2

# A retraining's speed against the plain torch loop: the cases, and the epochs of each.
mlp:
  benchmark:
    cases:
      - { dataset: ml-100k, factors: 32 }
      - { dataset: ml-100k, factors: 128 }
      - { dataset: ml-1m, factors: 32 }
    epochs: 3

# --- Shift-consistent completion ---

# See docs/completion.md.
completion:
  # An empty list switches this branch off.
  datasets: [ml-100k]
  # Figures 1 to 6 train on these shares of the ratings, and test on the rest.
  fractions: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  # Random splits of each fraction; the intervals come from them.
  repeats: 10
  # Sets the splits, the theorems' random inputs and where each model starts.
  seed: 0
  # The sizes of the models that SC and UC are compared with.
  svd_factors: 32
  puresvd_rank: 50
  # Figure 7.
  shift:
    # Added to a user's ratings. A user is eligible if that takes their highest to the scale's top.
    amount: 1
    # The lengths of the lists that are compared.
    top_n: [1, 2, 5, 10, 15, 20, 25]
    # The one user of the paper's figure, by data set; elsewhere, the one with the median history.
    featured_users: { ml-1m: "4360" }
    # Beyond this many eligible users, a seeded sample. ML-100k and ML-1M have fewer.
    max_users: 30
    # PureSVD again, at a rank of this share of the smaller dimension; the authors' later code has 0.15.
    puresvd_share: null
    # The paper draws the figure for ML-1M, and every user's list on ML-10M is costly.
    skip_datasets: [ml-10m]
  # User × item × context.
  tensors:
    # DePaulMovie runs if the data folder has depaulmovie/ratings.txt; the other is synthetic.
    datasets: [depaulmovie, planted-tensor]
    # The share of the entries to train on.
    fraction: 0.8
  # The fit's speed against pyfixest and SciPy.
  benchmark:
    # Real data sets to time.
    datasets: [ml-1m]
    # Sizes of synthetic data with MovieLens's skew.
    synthetic_ratings: [1000000, 10000000]
    # The fastest of this many runs counts.
    repeats: 3
