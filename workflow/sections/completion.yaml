# The shift-consistent completion paper; see docs/completion.md.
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
