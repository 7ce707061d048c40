"""TracIn (Pruthi et al., 2020): what the steps on each rating added to the score during training.

At each checkpoint, that is the rate times the dot product of the rating's descent direction with
the score's gradient.
"""

from typing import Literal

from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.models.family import values_to_try

_PARTS = ["all", "early", "late"]


def tracin(case: Case, checkpoints: Literal["all", "early", "late"] = "all") -> Ranking:
    """Rank by the gains summed over all checkpoints, or over the `early` or the `late` half."""
    items, signs = case.contrast
    gains = case.probe.traced_gains_of(case.user, items)
    count = gains.shape[1]
    part = {"all": slice(None), "early": slice(-(-count // 2)), "late": slice(count // 2, None)}
    return Ranking.by_weight(case, signs @ gains[:, part[checkpoints]].sum(axis=1))


METHOD = Method(
    "tracin",
    one_by_one(tracin),
    label="TracIn",
    origin="published",
    colour="#999933",
    marker="d",
    grid={"checkpoints": values_to_try(_PARTS, {"enum": _PARTS})},
    needs=["traced_gains"],
    predict=summed_weights(one_by_one(tracin)),
    explains_score=True,
)
