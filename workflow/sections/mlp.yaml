# Where the MLP is trained and retrained: cpu, cuda, or auto (cuda if the machine on which you
# start snakemake has a GPU that torch can use). Devices round differently: a change retrains.
device: auto

# The MLP's size, learning rate and epochs are chosen for each data set by validation RMSE.
mlp:
  # The grid, from section 4.3 of the Contra+ paper.
  factors: [32, 64, 128]
  learning_rates: [0.01, 0.001, 0.0001]
  # Only these may be chosen; an empty list allows all. The whole grid is still trained and
  # reported. A retraining's cost grows with factors squared, and with the epochs of a low rate.
  choose_among:
    factors: []
    learning_rates: []
  # Ratings in one step of Adam.
  batch_size: 1024
  # The share of the ratings held out for validation, and the seed of that split and its models.
  validation_share: 0.1
  validation_seed: 0
  # A cell stops after this many epochs, or once `patience` epochs have brought no better RMSE.
  max_epochs: 60
  patience: 5
  # Contra+ is also scored, but not tuned, with these further k and η: see mlp_sensitivity.csv.
  further_nudges:
    steps: [100]
    eta: [0.002, 0.01, 0.05]
  # A retraining's speed against the plain torch loop: the cases, and the epochs of each.
  benchmark:
    cases:
      - { dataset: ml-100k, factors: 32 }
      - { dataset: ml-100k, factors: 128 }
      - { dataset: ml-1m, factors: 32 }
    epochs: 3
