"""The retrainings that test explanations: each removes one explanation of each of its users."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from contrashift.evaluation.design import Design
from contrashift.evaluation.explanations import Explained, Explanations, removed_positions
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.removals import Group, Removal
from contrashift.evaluation.shards import draw_groups
from contrashift.models.base import Model
from contrashift.seeds import derive_seed


def counterfactual_groups(
    model: Model,
    design: Design,
    users: Sequence[int],
    explained: Explained,
    share: slice = slice(None),
) -> list[Group]:
    """The distinct retrainings for a `share` of the groups. Methods that agree share one."""
    distinct = {
        removed
        for by_method in explained.values()
        for each in by_method.values()
        for _, _, removed in _removals(model, design, users, each, share)
    }
    groups: list[Group] = []
    for number, removed in enumerate(sorted(distinct)):
        seed = derive_seed("fresh", *chain(*removed)) if design.fresh_seeds else None
        groups.append(
            [Removal(int(model.ratings.users[p[0]]), number, np.array(p), seed) for p in removed]
        )
    return groups


def match_outcomes(
    model: Model,
    design: Design,
    users: Sequence[int],
    by_method: dict[str, Explanations],
    retrained: Sequence[Sequence[Outcome]],
) -> dict[str, list[dict[int, Outcome]]]:
    """Arrange the groups' outcomes by method, index of the user, and size of the explanation."""
    outcomes = {tuple(tuple(o.removal.removed.tolist()) for o in own): own for own in retrained}
    matched: dict[str, list[dict[int, Outcome]]] = {m: [{} for _ in users] for m in by_method}
    for method, explanations in by_method.items():
        for size, members, removed in _removals(model, design, users, explanations):
            for index, outcome in zip(members, outcomes[removed], strict=True):
                matched[method][index][size] = outcome
    return matched


def _removals(
    model: Model,
    design: Design,
    users: Sequence[int],
    explanations: Explanations,
    share: slice = slice(None),
) -> Iterator[tuple[int, list[int], tuple[tuple[int, ...], ...]]]:
    """For each retraining: the size, its users' indices, and the positions removed of each."""
    for size in design.sizes:
        groups = draw_groups(range(len(users)), design.users_per_retraining, "explanations", size)
        for members in sorted(groups)[share]:
            picks = [(users[i], explanations.picks[i, 0, :size]) for i in members]
            yield size, members, tuple(removed_positions(model, *each) for each in picks)
