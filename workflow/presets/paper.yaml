# The papers' full protocol on all their data sets. Made for a cluster: see docs/cluster.md.
name: paper
experiments:
  # Figure 2
  - { dataset: ml-1m, model: svd }
  - { dataset: ml-1m, model: svd, factors: 64 }
  - { dataset: ml-1m, model: svd, factors: 128 }
  - { dataset: ml-1m, model: svd-biased }
  - { dataset: ml-1m, model: svd-biased, factors: 64 }
  - { dataset: ml-1m, model: svd-biased, factors: 128 }
  # Figure 3
  - { dataset: ml-100k, model: svd }
  - { dataset: ml-100k, model: svd-biased }
  - { dataset: netflix, model: svd }
  - { dataset: netflix, model: svd-biased }
  # Figure 4
  - { dataset: ml-100k, model: mlp }
  - { dataset: ml-1m, model: mlp }
  - { dataset: netflix, model: mlp }
sensitivity:
  in_every_run: true
  base: { subsets: 100 }
  # The reading that matters most on ML-100k, on the other data sets' retrainings too.
  further_variants:
    - &plain { name: removed-may-return, removed_may_return: true, dataset: ml-1m }
    - { <<: *plain, dataset: netflix }
    - &biased { <<: *plain, name: biases-may-return, model: svd-biased }
    - { <<: *biased, dataset: netflix }
mlp:
  choose_among: { factors: [], learning_rates: [] }
completion:
  datasets: [ml-100k, ml-1m, ml-10m]
