"""sharing.csv: how far outcomes differ when users share a retraining and when each is alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from contrashift.evaluation.design import Design
from contrashift.evaluation.explanations import Explanations, explain
from contrashift.evaluation.metrics import Trials, mean_m_contra
from contrashift.evaluation.statistics import POINTS, agreement_shares, bootstrap_mean
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.study import Tables


def check_sharing(steps: Steps) -> Tables:
    model, design, checked = steps.model, steps.design, steps.design.block("alone").indices
    everyone = steps.outcomes("tuning") + steps.outcomes("scored")
    both_ways = [everyone[index] for index in checked], steps.outcomes("alone")
    users = [steps.users[index] for index in checked]
    explained = explain(model, design, users, steps.tuned, steps.lists, with_masks=False)
    rows = {}
    for name, variant in design.variants.items():
        trials = ([Trials.of(model.ratings, o, variant) for o in own] for own in both_ways)
        rows[name] = {"sharing": _rows(design, explained[name], *trials)}
    return steps.tables(rows)


def _rows(
    design: Design,
    explanations: Mapping[str, Explanations],
    shared: Sequence[Trials],
    alone: Sequence[Trials],
) -> Iterator[dict[str, Any]]:
    """One variant's rows of sharing.csv, from some users' trials with and without sharing."""
    is_tuning = design.block("alone").indices.start < design.tuning_users
    block = design.block("tuning" if is_tuning else "scored")
    largest = -(-len(block.indices) // block.series.group_count)
    changed = (np.array([trials.changed for trials in side]) for side in (shared, alone))
    for row, count in agreement_shares(*changed):
        counts = {"outcomes": count, "users": len(alone), "largest_group": largest}
        yield {"method": None, **row, **counts}
    for method, each in explanations.items():
        users = zip(shared, alone, each.picks, strict=True)
        gaps = 100 * np.array(
            [mean_m_contra(a, own, design) - mean_m_contra(b, own, design) for a, b, own in users]
        )
        row = {"method": method, "metric": "m_contra_difference", **bootstrap_mean(gaps, POINTS)}
        yield row | {"users": int(np.sum(~np.isnan(gaps)))}
