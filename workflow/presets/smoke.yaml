# The whole graph on planted synthetic data: offline, in about a minute. Its numbers mean nothing.
name: smoke
experiments:
  - { dataset: planted, model: svd }
  - { dataset: planted, model: svd-biased }
users: 8
tuning_users: 4
subsets: 12
# A larger step, since so few ratings would leave the model barely trained.
svd: { learning_rate: 0.03 }
protocol: { placebos: 2 }
tuning:
  svd: { gamma: [0.5, 1], target: [1, 4] }
  mlp: { steps: [50, 100], eta: [0.001, 0.005] }
  influence: { damping: [10] }
sensitivity:
  base: { dataset: planted, users: 8, subsets: 8 }
  variants:
    - { name: base }
    - { name: fresh-seeds, fresh_seeds: true }
device: cpu
mlp: { factors: [16], learning_rates: [0.01, 0.001], batch_size: 128, max_epochs: 12, patience: 3 }
