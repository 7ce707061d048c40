"""An explainer, with what the evaluation needs to know about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from contrashift.explain.case import Case, LikedBy, Ranking
from contrashift.models.base import Model
from contrashift.models.probe import Probe

BatchExplainer = Callable[..., list[Ranking]]


@dataclass(frozen=True)
class Method:
    name: str
    explain: BatchExplainer
    # The section of the config's `tuning` that holds its grid; "model" is the model family's.
    grid: str | None = None
    liked_first: bool = False
    needs_training_record: bool = False
    is_random: bool = False

    def rank(self, model: Model, probe: Probe, user: int, **options: Any) -> Ranking:
        return self.rank_users(model, probe, [user], **options)[0]

    def rank_users(
        self,
        model: Model,
        probe: Probe,
        users: Sequence[int],
        liked_by: LikedBy = "rating",
        liked_stars: float = 4.0,
        **options: Any,
    ) -> list[Ranking]:
        liking = liked_by if self.liked_first else None
        return self.explain([Case(model, probe, u, liking, liked_stars) for u in users], **options)


def one_by_one(explain: Callable[..., Ranking]) -> BatchExplainer:
    return lambda cases, **options: [explain(case, **options) for case in cases]
