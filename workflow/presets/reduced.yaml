# The run behind results/published. docs/reproducing.md says how to run it one setting at a time.
name: reduced
# The leaderboard has all of these, as far as a model can serve them.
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
  - leave-one-out
  - jaccard
  - lxr
  - contra-lead
  - contra-rating-lead
  - influence-lead
  - similarity-lead
  - fia-lead
  - jaccard-lead
  - leave-one-out-lead
  - lime-lead
  - lxr-lead
  - shap-lead
  - tracin-lead
  - margin
  - replay
experiments:
  # The paper's own protocol, each user retrained alone.
  - &paper
    dataset: ml-100k
    model: svd
    skip_methods:
      [accent, fia, tracin, lime, shap, leave-one-out, jaccard, lxr, margin, replay,
       contra-lead, contra-rating-lead, influence-lead, similarity-lead, fia-lead, jaccard-lead, leave-one-out-lead, lime-lead, lxr-lead, shap-lead, tracin-lead]
    further: false
  - { <<: *paper, dataset: ml-1m }
  - { <<: *paper, dataset: netflix-600k }

  # SVD, with about 1% of the data's users to a retraining. ML-100k has no more users than these.
  - &ml-100k
    <<: *paper
    replicates: 20
    users: 743
    tuning_users: 200
    users_per_retraining: 10
    users_alone: 120
  - &ml-1m
    <<: *ml-100k
    dataset: ml-1m
    replicates: 10
    users: 500
    users_per_retraining: 60
    users_alone: 30
  - { <<: *ml-1m, factors: 64, users: 300, users_alone: 10 }
  - { <<: *ml-1m, factors: 128, users: 300, users_alone: 10 }
  - &netflix { <<: *ml-1m, dataset: netflix-600k, users_per_retraining: 50 }

  # The same with biases.
  - <<: [&biased { model: svd-biased, replicates: 10, users: 300, subsets: 50, users_alone: 10 }, *ml-100k]
  - { <<: [*biased, *ml-1m] }
  - { <<: [*biased, *ml-1m], factors: 64, replicates: 3 }
  - { <<: [*biased, *ml-1m], factors: 128, replicates: 3 }
  - { <<: [*biased, *netflix] }

  # The smooth MLP, in the largest groups at which own subsets change five times as much as the
  # placebo. About half of the tuning users count, and at least 30 should.
  - &smooth
    <<: *paper
    model: mlp-smooth
    replicates: 6
    users: 250
    tuning_users: 80
    subsets: 30
    users_per_retraining: 10
    users_alone: 10
  - <<: [&larger { users: 150, tuning_users: 100, users_alone: 5 }, *smooth]
    dataset: ml-1m
    users_per_retraining: 25
  - { <<: [*larger, *smooth], dataset: netflix-600k }

  # An ordinary ReLU network, to show its noise.
  - { <<: *paper, model: mlp, users: 50, subsets: 50 }
  - { <<: *paper, model: mlp, dataset: ml-1m, users: 25, tuning_users: 10, subsets: 25 }

  # The leaderboard, with removed items barred. Its seed tells it apart from the studies above.
  - &board
    dataset: ml-100k
    model: svd
    seed: 1
    as_printed: false
    top: [1, 5, 10]
    replicates: 5
    users: 300
    tuning_users: 100
    subsets: 50
    users_per_retraining: 10
    users_alone: 10
  - { <<: *board, model: ease }
  # These would take up to an estimated 8 core-hours each at the size above, so they have half of its users.
  - <<: [&halved { users: 150, tuning_users: 50 }, *board]
    model: mlp-smooth
    users_alone: 5
  - { <<: [*halved, *board], model: bpr, dataset: ml-100k-clicks }
  - { <<: [*halved, *board], model: ease, dataset: lastfm-2k }
  - { <<: [*halved, *board], model: bpr, dataset: lastfm-2k }
  - { <<: [*halved, *board], dataset: ml-1m, users_per_retraining: 60 }
  - { <<: [*halved, *board], dataset: netflix-600k, users_per_retraining: 50 }

  # The leaderboard again, judged by the mean of 16 models from seeds that no explainer sees.
  - &judged
    <<: *board
    judge_seeds: 16
    top: [1]
    users: 200
    tuning_users: 50
    users_alone: 5
    further: false
  - { <<: *judged, dataset: ml-1m, users_per_retraining: 60 }
  - { <<: *judged, dataset: netflix-600k, users_per_retraining: 50 }
  # This would take an estimated 5 core-hours at the size above, so it scores half of the users.
  - { <<: *judged, model: bpr, dataset: ml-100k-clicks, users: 100 }
sensitivity:
  in_every_run: true
  base:
    skip_methods:
      [accent, fia, tracin, lime, shap, leave-one-out, jaccard, lxr,
       contra-lead, contra-rating-lead, influence-lead, similarity-lead, fia-lead, jaccard-lead, leave-one-out-lead, lime-lead, lxr-lead, shap-lead, tracin-lead]
  # The verdicts on influence under each of its two kinds, whichever tuning would choose.
  further_variants:
    - { name: influence-all-may-return, removed_may_return: true, tuning: { influence: { scope: [all] } } }
    - { name: influence-user-may-return, removed_may_return: true, tuning: { influence: { scope: [user] } } }
completion:
  datasets: [ml-100k, ml-1m]
  shift: { puresvd_share: 0.15 }
