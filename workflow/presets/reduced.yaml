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
  - { dataset: ml-1m, model: svd-biased, factors: 64, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: svd-biased, factors: 128, users: 50, subsets: 50 }
  - { dataset: ml-100k, model: mlp, users: 50, subsets: 50 }
  - { dataset: netflix-sample, model: mlp, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: mlp, users: 25, subsets: 25 }
sensitivity:
  in_every_run: true
  # The reading that matters most on ML-100k, on the other data sets' retrainings too.
  further_variants:
    - &plain { name: removed-may-return, removed_may_return: true, dataset: ml-1m, subsets: 100 }
    - { <<: *plain, dataset: netflix-sample }
    - &biased { <<: *plain, name: biases-may-return, model: svd-biased, dataset: netflix-sample }
    - { <<: *biased, dataset: ml-1m, users: 50, subsets: 50 }
device: cpu
completion:
  datasets: [ml-100k, ml-1m]
