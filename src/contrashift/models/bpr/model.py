"""BPR as a model of the study: `s(u, i) = ⟨p_u, q_i⟩`, trained to put clicks above negatives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

from contrashift.data.ratings import Ratings
from contrashift.models.base import NOTHING_REMOVED, Retraining
from contrashift.models.bpr import BprSettings
from contrashift.models.factor_model import FactorModel, Parameters, checked_parameters

# The models of a group share the drawing of the steps, which costs as much as training one.
_LARGEST_GROUP = 16
_GROUP_BYTES = 200_000_000


class Bpr(FactorModel):
    settings: BprSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, BprSettings.checked(name, settings), {})
        (model.parameters,) = model._fit([NOTHING_REMOVED])
        return model

    def _groups(self, retrainings: Sequence[Retraining], threads: int) -> list[list[int]]:
        """Groups of retrainings with one seed, and enough of them for every thread."""
        seeds = [self._seed_of(each) for each in retrainings]
        fitting = _GROUP_BYTES // sum(table.nbytes for table in self.parameters.values())
        size = max(1, min(_LARGEST_GROUP, fitting, -(-len(seeds) // threads)))
        by_seed = groupby(sorted(range(len(seeds)), key=seeds.__getitem__), seeds.__getitem__)
        alike = [list(numbers) for _, numbers in by_seed]
        return [each[first : first + size] for each in alike for first in range(0, len(each), size)]

    def _fit(self, group: Sequence[Retraining]) -> Iterator[Parameters]:
        # Imported here because most steps only read a model, and need no numba.
        from contrashift.models.bpr.engine import train

        settings = replace(self.settings, seed=self._seed_of(group[0]))
        for trained in train(self.ratings, settings, [each.removed for each in group]):
            yield checked_parameters(
                {"p": trained.p, "q": trained.q}, settings.learning_rate, "BPR"
            )

    def _seed_of(self, retraining: Retraining) -> int:
        return self.settings.seed if retraining.seed is None else retraining.seed


MODEL = Bpr
