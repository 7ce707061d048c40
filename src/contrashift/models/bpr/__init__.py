"""Bayesian personalised ranking (Rendle et al., 2009): matrix factorisation for clicks."""

from dataclasses import dataclass

from contrashift.models import svd
from contrashift.models.family import POSITIVE, Family
from contrashift.models.settings import EPOCHS, FACTORS, NOT_NEGATIVE, SEED, Settings, setting


@dataclass(frozen=True, eq=False)
class BprSettings(Settings):
    # The length of p_u and q_i. It is part of a study's name.
    factors: int = setting(32, FACTORS, shapes_results=False)
    epochs: int = setting(30, EPOCHS)
    # The first epoch's rate. It falls linearly towards 0.
    learning_rate: float = setting(0.2, POSITIVE)
    # λ, applied once a step to the user, the item and the negative.
    regularisation: float = setting(0.02, NOT_NEGATIVE)
    seed: int = setting(0, SEED, in_config=False)


FAMILY = Family(
    "bpr",
    labels={"bpr": "BPR"},
    options=BprSettings.options(),
    settings=BprSettings,
    visit_seconds=lambda settings: 25e-9 * max(settings["factors"], 16) / 32,
    kinds=("clicks",),
    predicts_ratings=False,
    nudges=svd.FAMILY.nudges,
)
