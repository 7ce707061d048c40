# The run behind results/published: every experiment of both papers, cut down to fit two cores.
name: reduced
methods:
  - contra
  - contra-rating
  - random
  - similarity
  - influence
  - blind
  - accent
  - fia
  - tracin
  - lime
  - shap
  - margin
  - replay
experiments:
  # The paper's protocol, each user retrained alone.
  - { dataset: ml-100k, model: svd }
  - { dataset: ml-1m, model: svd }
  - { dataset: netflix-600k, model: svd }
  # About 1% of the data's users share a retraining.
  - &ml-100k
    dataset: ml-100k
    model: svd
    users: 743
    tuning_users: 200
    users_per_retraining: 10
    users_alone: 120
    further: false
  - &ml-1m { <<: *ml-100k, dataset: ml-1m, users: 1000, users_per_retraining: 60, users_alone: 30 }
  - &netflix { <<: *ml-1m, dataset: netflix-600k, users_per_retraining: 50 }
  - { <<: *ml-100k, model: svd-biased, users_alone: 30 }
  - { <<: *ml-1m, model: svd-biased, users_alone: 10 }
  - { <<: *netflix, model: svd-biased, users_alone: 10 }
  - &large { <<: *ml-1m, factors: 64, subsets: 50, users_alone: 20 }
  - { <<: *large, factors: 128 }
  - &large-biased { <<: *large, model: svd-biased, users: 500, users_alone: 10 }
  - { <<: *large-biased, factors: 128 }
  - &seed { <<: *ml-100k, seed: 1, users: 500, subsets: 50, users_alone: 20 }
  - { <<: *seed, seed: 2 }
  - &ml-1m-seed { <<: *ml-1m, seed: 1, users: 500, subsets: 50, users_alone: 10 }
  - { <<: *ml-1m-seed, seed: 2 }
  # The largest groups at which own subsets change five times as much as the placebo.
  - &smooth
    dataset: ml-100k
    model: mlp-smooth
    users: 400
    subsets: 50
    users_per_retraining: 10
    users_alone: 10
    further: false
  - &larger
    <<: *smooth
    dataset: netflix-600k
    users: 200
    subsets: 20
    users_alone: 5
    skip_methods: [accent, fia, tracin, lime, shap, margin]
  - { <<: *larger, dataset: ml-1m, users_per_retraining: 25 }
  # An ordinary ReLU network, to show its noise.
  - { dataset: ml-100k, model: mlp, users: 50, subsets: 50 }
  - { dataset: ml-1m, model: mlp, users: 25, subsets: 25 }
sensitivity:
  in_every_run: true
completion:
  datasets: [ml-100k, ml-1m]
