# The run behind results/published: every experiment of both papers, cut down to fit two cores.
name: reduced
experiments:
  - { dataset: ml-100k, model: svd }
  - { dataset: ml-100k, model: svd-biased }
  - { dataset: netflix-sample, model: svd }
  - { dataset: netflix-sample, model: svd-biased }
  - { dataset: ml-1m, model: svd }
  - { dataset: ml-1m, model: svd-biased, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: svd, factors: 64, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: svd, factors: 128, users: 50, subsets: 50 }
  - { dataset: ml-100k, model: mlp, users: 50, subsets: 50 }
  - { dataset: netflix-sample, model: mlp, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: mlp, users: 25, subsets: 25 }
sensitivity:
  in_every_run: true
  variants:
    - { name: base }
    - { name: biases, model: svd-biased }
    - { name: biases-low-damping, model: svd-biased, tuning: { influence: { damping: [0.1] } } }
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
    # The reading that matters most on ML-100k, on the other data sets' retrainings too.
    - { name: removed-may-return, removed_may_return: true, dataset: ml-1m, subsets: 100 }
    - { name: removed-may-return, removed_may_return: true, dataset: netflix-sample, subsets: 100 }
device: cpu
completion:
  datasets: [ml-100k, ml-1m]
