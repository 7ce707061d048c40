"""`Method`, which describes an explainer to the rest of the project.

A module of this package declares one as `METHOD`, or several as `METHODS`. Planning imports every
module here, so each imports numba, SciPy or torch only inside the function that needs it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal, get_args

from contrashift.arguments import check_count
from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import InputError
from contrashift.explain.case import Case, LikedBy, Ranking
from contrashift.models.base import Model
from contrashift.models.family import Option
from contrashift.models.probe import Need, Probe

BatchExplainer = Callable[..., list[Ranking]]
# From a case, subsets as rows of a mask over the history, and the tuned options: for each thing
# predicted ("score" or "lead") and each way of predicting it, its change under each subset.
Predictor = Callable[..., Mapping[tuple[str, str], Floats]]

# The Contra+ paper's method and its baselines; a control; a method from the literature; one of
# this project's; a user's own. Figures and tables list them in this order.
Origin = Literal["paper", "baseline", "control", "published", "ours", "own"]

# The levels of what a method may use. Each includes those before it.
Access = Literal["data only", "scores", "gradients", "training record", "exact retraining"]
ACCESS: dict[Need, Access] = {
    "masked_scores": "scores",
    # An item's embedding is the gradient of its score in the user's embedding.
    "item_embeddings": "gradients",
    "nudge": "gradients",
    "user_gradients": "gradients",
    "loss": "gradients",
    "curvature": "gradients",
    "replay": "training record",
    "traced_gains": "training record",
}
LINEARISED = " (linearised)"
EXACT_REPLAY = "replay is the retraining that judges, which an explainer of your own may not call"


@dataclass(frozen=True)
class Method:
    name: str
    explain: BatchExplainer
    label: str
    origin: Origin = "own"
    # Its style in figures. Left out, they are derived from the name.
    colour: str | None = None
    marker: str | None = None
    # The options that tuning tries. The config may replace them, under `tuning.NAME`.
    grid: Mapping[str, Option] = field(default_factory=dict)
    # Further options, which matter and are tried only where removed items may return.
    returning_grid: Mapping[str, Option] = field(default_factory=dict)
    # What it asks of a probe. One that needs the nudge is tuned on the family's grid of nudges.
    needs: Sequence[Need] = ()
    # Whether a model's own `masked_scores` serve in place of the needs.
    masks_suffice: bool = False
    needs_torch: bool = False
    needs_ratings: bool = False
    liked_first: bool = False
    # Whether it takes the option `draw`, and is scored on the mean of many.
    is_random: bool = False
    # Whether it takes the option `size`, and chooses that many ratings together.
    takes_size: bool = False
    # Predicts what removing a subset does, for datamodel.csv.
    predict: Predictor | None = None
    # Whether its ranking depends on the rivals. Only then is it told the list's length, and
    # whether removed items may return.
    has_rivals: bool = False
    # Whether it explains the score that `Case.contrast` gives, so that there is a NAME-lead.
    explains_score: bool = False
    # What it uses beside its `needs`.
    least_access: Access = "scores"
    # The exception to its origin, for labels that show the origin.
    origin_note: str = ""
    # Whether it differentiates a score in the mask, and else takes the score as linear in it.
    uses_soft_masks: bool = False

    @property
    def uses(self) -> Access:
        """The highest level of access that the method needs."""
        reached = [self.least_access, *(ACCESS[need] for need in self.needs)]
        return max(reached, key=get_args(Access).index)

    def uses_on(self, probe: Probe) -> Access:
        """The access that it needs on this model, where it may retrain or get by with masks."""
        if "replay" in self.needs and probe.replays_exactly:
            return "exact retraining"
        differentiates = self.uses_soft_masks and probe.has_soft_scores()
        if self.masks_suffice and probe.lacks(self.needs) and not differentiates:
            return "scores"
        return self.uses

    def is_linearised_on(self, probe: Probe) -> bool:
        return self.uses_soft_masks and not probe.has_soft_scores()

    def label_on(self, probe: Probe) -> str:
        return self.label + LINEARISED if self.is_linearised_on(probe) else self.label

    def why_not(self, model: Model, probe: Probe) -> str | None:
        """Why the method cannot explain this model, or None if it can."""
        if self.needs_ratings and model.ratings.kind == "clicks":
            return f"{self.name} needs ratings, and these data are clicks"
        if self.needs_torch and not find_spec("torch"):
            return f"{self.name} needs torch, which the extra contrashift[mlp] installs"
        if self.origin == "own" and self.uses_on(probe) == "exact retraining":
            return f"{self.name} needs replay; on {model.name}, {EXACT_REPLAY}"
        if self.masks_suffice and probe.offers("masked_scores"):
            return None
        if not (lacking := " and ".join(probe.lacks(self.needs))):
            return None
        reason = f"{self.name} needs {lacking}, which {model.name} does not offer"
        return "; ".join([reason, *probe.obstacles(self.needs)])

    def rank(self, model: Model, probe: Probe, user: int, **options: Any) -> Ranking:
        return self.rank_users(model, probe, [user], **options)[0]

    def rank_users(
        self,
        model: Model,
        probe: Probe,
        users: Sequence[int],
        removed_may_return: bool = False,
        list_length: int = 1,
        lists: Mapping[int, Ints] | None = None,
        **options: Any,
    ) -> list[Ranking]:
        """Explain each user's recommendation: the model's own, or the first of their `lists`."""
        check_count("list_length", list_length)
        asked = partial(Case, removed_may_return=removed_may_return, list_length=list_length)
        cases = [asked(model, probe, user, listed=(lists or {}).get(user)) for user in users]
        return self.rank_cases(cases, **options)

    def rank_cases(self, cases: Sequence[Case], **options: Any) -> list[Ranking]:
        """Explain several cases of one model."""
        if reason := self.why_not(cases[0].model, cases[0].probe):
            raise InputError(reason)
        cases, options = self.with_liking(cases, **options)
        return self.explain(cases, **options)

    def with_liking(
        self,
        cases: Sequence[Case],
        liked_by: LikedBy = "rating",
        liked_stars: float = 4.0,
        **options: Any,
    ) -> tuple[list[Case], dict[str, Any]]:
        """The cases with the options on liking put into them, and the remaining options."""
        liking = liked_by if self.liked_first else None
        return [replace(case, liked_by=liking, liked_stars=liked_stars) for case in cases], options


def one_by_one(explain: Callable[..., Ranking]) -> BatchExplainer:
    """A batch explainer that calls `explain` on each case in turn."""
    return lambda cases, **options: [explain(case, **options) for case in cases]


def summed_weights(explain: BatchExplainer, target: str = "score") -> Predictor:
    """A predictor that sums a subset's weights, each the fall of `target` without that rating."""

    def predict(case: Case, removed: Bools, **options: Any) -> dict[tuple[str, str], Floats]:
        return {(target, "sum"): -(removed @ explain([case], **options)[0].weights)}

    return predict
