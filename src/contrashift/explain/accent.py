"""ACCENT (Tran, Ghazimatin and Saha Roy, 2021): close the gap to a rival with the fewest ratings.

FIA estimates how each rating moves each of the top items. For each rival, ratings are removed in
the order of their influence on the gap, until the estimate of the gap is negative. Where the item
must leave a top K, the removal goes on until K gaps are. On a model that reads the history and has
no gradients for FIA, a rating's influence is the fall of the score when it alone is masked.
"""

from dataclasses import dataclass

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.fia import DAMPING, DAMPINGS, score_falls
from contrashift.explain.margin import NEEDS, estimated_falls
from contrashift.explain.method import Method, one_by_one
from contrashift.explain.overtaking import contenders, entry_gains
from contrashift.models.family import POSITIVE, values_to_try

_TOP = 10
# The authors' code damps by 1e-6 for NCF, and by 0.01, which FIA's grid has, for RCF.
_DAMPINGS = values_to_try([1e-6, *DAMPINGS.default], POSITIVE)


@dataclass(frozen=True)
class Swap:
    """A ranking by influence on the gap to `rival`, which the first `size` ratings close."""

    ranking: Ranking
    rival: int
    # None where no rival's gap closes; `rival` is then the one that comes closest.
    size: int | None

    @property
    def removed(self) -> Ints:
        return self.ranking.order[: self.size or 0]


def accent(case: Case, top: int = _TOP, damping: float = DAMPING) -> Ranking:
    swap = smallest_swap(case, top, damping)
    if swap is None:
        return Ranking.by_weight(case, _falls(case, np.array([case.item]), damping)[:, 0])
    return swap.ranking


def smallest_swap(case: Case, top: int = _TOP, damping: float = DAMPING) -> Swap | None:
    """The rival that the fewest ratings let pass, or None if there is no rival.

    `top` is the paper's k, which counts the recommendation.
    """
    rivals = contenders(case, top - 2)
    if not (needed := min(case.overtakers_needed, len(rivals) - len(case.returning))):
        return None
    falls = _falls(case, np.append(case.item, rivals), damping)
    gains = falls[:, :1] - falls[:, 1:]
    gaps = case.standings[case.item] - case.standings[rivals]
    entry = entry_gains(case, gains, gaps)
    gains, gaps = gains + entry, gaps + entry.sum(axis=0)
    sizes, left = np.array(
        [_closing(case, gains, gaps, rival, needed) for rival in range(len(rivals))]
    ).T
    # Among sets of one size, the one that overshoots most.
    best = np.lexsort((left, sizes))[0]
    size = int(sizes[best]) if left[best] < 0 else None
    ranking = Ranking.by_weight(case, gains[:, best], gap_closed=float(size is not None))
    return Swap(ranking, int(rivals[best]), size)


def _falls(case: Case, items: Ints, damping: float) -> Floats:
    if case.probe.lacks(NEEDS):
        return estimated_falls(case, items, np.eye(len(items)))
    return score_falls(case, items, damping)


def _closing(
    case: Case, gains: Floats, gaps: Floats, rival: int, needed: int
) -> tuple[float, float]:
    """How many of the rival's best ratings close its gap and `needed` in all, and what is left.

    Where they never close, infinity and the least that is left on the way.
    """
    order = Ranking.by_weight(case, gains[:, rival]).order
    helpful = (gains[order, rival] > 0) & case.preferred[order]
    left = gaps[rival] - np.cumsum(gains[order, rival] * helpful)
    if needed > 1:
        all_left = gaps - np.cumsum(gains[order] * helpful[:, None], axis=0)
        left = np.maximum(left, np.partition(all_left, needed - 1, axis=1)[:, needed - 1])
    closed = np.flatnonzero(left < 0)
    return (closed[0] + 1, left[closed[0]]) if len(closed) else (np.inf, left.min())


def _predict(
    case: Case, removed: Bools, top: int = _TOP, damping: float = DAMPING
) -> dict[tuple[str, str], Floats]:
    """Predict the lead over the runner-up, whichever rival the explanation is for."""
    changes = -(removed @ _falls(case, np.append(case.item, case.rivals(1)), damping))
    return {("lead", "sum"): changes[:, 0] - changes[:, 1]}


METHOD = Method(
    "accent",
    one_by_one(accent),
    label="ACCENT",
    origin="published",
    colour="#882255",
    marker=">",
    grid={
        "top": values_to_try([5, 10, 20], {"type": "integer", "minimum": 2}),
        "damping": _DAMPINGS,
    },
    needs=NEEDS,
    masks_suffice=True,
    predict=_predict,
    has_rivals=True,
)
