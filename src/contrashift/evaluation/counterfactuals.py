"""The retrainings that test explanations: each removes one explanation of each of its users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from contrashift.evaluation.design import Design
from contrashift.evaluation.explanations import Explained, Explanations, removed_positions
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.removals import Group, Removal
from contrashift.evaluation.shards import draw_groups
from contrashift.models.base import Model
from contrashift.seeds import derive_seed

# The positions that one retraining removes, for each of its users.
_Removed = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Counterfactuals:
    """The scored users, in groups that share a retraining. Every method gets the same groups."""

    model: Model
    design: Design
    users: Sequence[int]

    def groups(self, explained: Explained, share: slice = slice(None)) -> list[Group]:
        """The distinct retrainings for a `share` of the groups. Methods that agree share one."""
        every = [each for by_method in explained.values() for each in by_method.values()]
        distinct = {removed for each in every for _, _, removed in self._removals(each, share)}
        return [self._group(number, removed) for number, removed in enumerate(sorted(distinct))]

    def match(
        self, by_method: Mapping[str, Explanations], retrained: Sequence[Sequence[Outcome]]
    ) -> dict[str, list[dict[int, Outcome]]]:
        """Arrange the groups' outcomes by method, index of the user, and size."""
        found = {tuple(tuple(o.removal.removed.tolist()) for o in own): own for own in retrained}
        matched = {method: [dict[int, Outcome]() for _ in self.users] for method in by_method}
        for method, explanations in by_method.items():
            for size, members, removed in self._removals(explanations, slice(None)):
                for index, outcome in zip(members, found[removed], strict=True):
                    matched[method][index][size] = outcome
        return matched

    def _removals(
        self, explanations: Explanations, share: slice
    ) -> Iterator[tuple[int, list[int], _Removed]]:
        """For each retraining: the explanations' size, its users' indices, and what it removes."""
        indices, most = range(len(self.users)), self.design.users_per_retraining
        for size in self.design.sizes:
            for members in sorted(draw_groups(indices, most, "explanations", size))[share]:
                picks = [(self.users[i], explanations.picks[i, 0, :size]) for i in members]
                yield size, members, tuple(removed_positions(self.model, *each) for each in picks)

    def _group(self, number: int, removed: _Removed) -> Group:
        seed = derive_seed("fresh", *chain(*removed)) if self.design.fresh_seeds else None
        users = self.model.ratings.users
        return [Removal(int(users[own[0]]), number, np.array(own), seed) for own in removed]
