"""Checks that sharing retrainings changes no result, by also retraining some users alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from contrashift.evaluation.design import Design
from contrashift.evaluation.explanations import Explanations
from contrashift.evaluation.metrics import Trials, mean_m_contra
from contrashift.evaluation.statistics import agreement_shares, bootstrap_mean


def sharing_rows(
    design: Design,
    explanations: Mapping[str, Explanations],
    shared: Sequence[Trials],
    alone: Sequence[Trials],
) -> Iterator[dict[str, Any]]:
    """One variant's rows of sharing.csv, from the checked users' trials made both ways."""
    is_tuning = design.block("alone").indices.start < design.tuning_users
    block = design.block("tuning" if is_tuning else "scored")
    largest = -(-len(block.indices) // len(block.whole.indices))
    changed = (np.array([trials.changed for trials in side]) for side in (shared, alone))
    facts = {"users": len(alone), "largest_group": largest}
    for row, count in agreement_shares(*changed):
        yield {"method": None, **row, "outcomes": count, **facts}
    for method, each in explanations.items():
        users = zip(shared, alone, each.picks, strict=True)
        gaps = 100 * np.array(
            [mean_m_contra(a, own, design) - mean_m_contra(b, own, design) for a, b, own in users]
        )
        row = {"method": method, "metric": "m_contra_difference", **bootstrap_mean(gaps)}
        yield row | {"users": int(np.sum(~np.isnan(gaps)))}
