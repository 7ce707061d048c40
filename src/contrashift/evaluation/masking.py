"""The field's stand-in for retraining: hide ratings from the trained model, and rank again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.evaluation.design import Variant
from contrashift.evaluation.statistics import agreement_shares, bootstrap_mean, rank_correlation
from contrashift.explain.case import Case
from contrashift.explain.masking import masks_in_steps, passing_counts


@dataclass(frozen=True)
class Masked:
    """How many items pass the recommendation under one method's masks; a row for each user."""

    # Without the explanation of each size: unrated items, and items whose rating is masked.
    unrated: Ints
    returning: Ints
    # Unrated items, at each step of masking from the first or from the last of the ranking.
    from_first: Ints
    from_last: Ints

    def changed(self, variant: Variant) -> Bools:
        ahead = self.unrated + self.returning if variant.removed_may_return else self.unrated
        return ahead >= variant.list_length

    def shares(self, variant: Variant) -> dict[str, Floats]:
        """POS@K and NEG@K: the share of the steps at which the item stays in the list.

        POS masks the most important ratings first, so lower is better; NEG the least important.
        """
        counts = {"pos": self.from_first, "neg": self.from_last}
        return {name: (own < variant.list_length).mean(axis=1) for name, own in counts.items()}


def masking_rows(
    by_method: Mapping[str, Masked], retrained: Bools, variant: Variant
) -> Iterator[dict[str, Any]]:
    """The rows of masking.csv. `retrained` has retraining's changes by method, user and size."""
    masked = np.array([counts.changed(variant) for counts in by_method.values()])
    for (method, counts), agrees in zip(by_method.items(), masked == retrained, strict=True):
        agreement = {} if variant.masking_only else {"agreement": agrees.mean(axis=1)}
        for metric, values in (counts.shares(variant) | agreement).items():
            # The first of the eleven steps masks nothing, so the item always stays for that one.
            bounds = (0 if metric == "agreement" else 100 / 11, 100)
            yield {"method": method, "metric": metric, **bootstrap_mean(100 * values, bounds)}
    if variant.masking_only:
        return
    for row, _ in agreement_shares(masked.swapaxes(0, 1), retrained.swapaxes(0, 1)):
        yield {"method": None, **row}
    means = [each.mean(axis=(1, 2)) for each in (masked, retrained)]
    yield {"method": None, "metric": "rank_correlation", "value": rank_correlation(*means)}


def mask_rankings(
    cases: Iterable[Case], orders: Sequence[Sequence[Ints]], sizes: Sequence[int]
) -> list[Masked]:
    """The counts for each method. `orders` has each method's ranking of each case's history."""
    counts = np.array(
        [_passing(case, own, sizes) for case, *own in zip(cases, *orders, strict=True)]
    )
    masked = []
    for unrated, returning in counts.transpose(2, 1, 0, 3):
        at_sizes, at_steps = np.hsplit(unrated, [len(sizes)])
        masked.append(Masked(at_sizes, returning[:, : len(sizes)], *np.hsplit(at_steps, 2)))
    return masked


def _passing(case: Case, orders: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """How many unrated and how many masked items pass the recommendation, by method and mask."""
    kept = []
    for order in orders:
        at_sizes = np.argsort(order) >= np.array(sizes)[:, None]
        kept += [at_sizes, masks_in_steps(order), masks_in_steps(order[::-1])]
    return np.reshape(passing_counts(case, np.concatenate(kept)), (2, len(orders), -1))
