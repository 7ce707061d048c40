import numpy as np
import pytest

from contrashift.explain.accent import smallest_swap
from contrashift.explain.case import Case
from contrashift.models.base import Retraining
from contrashift.models.registry import probe_model
from contrashift.report.results import where
from reproduction.contra.further import smallest_by_user, smallest_compared


def test_accents_sets_are_counted_as_retraining_each_alone_judges_them(svd):
    probe, users = probe_model(svd), range(30)
    ours = smallest_by_user(svd, probe, users)
    confirmed, found = {}, 0
    for user in users:
        case = Case(svd, probe, user)
        if 0 < len(removed := smallest_swap(case, 20, 0.01).removed) <= 20:
            (scores,) = svd.retrain([Retraining(user, case.positions[removed])])
            scores[case.history] = -np.inf
            found += 1
            if scores.argmax() != case.item:
                confirmed[user] = len(removed)
    table = smallest_compared(svd, probe, users, ours)
    values = where(table, method="accent", damping=0.01).set_index("metric")["value"]
    assert 0 < len(confirmed) < found
    assert values["found"] == pytest.approx(100 * found / 30)
    assert values["confirmed"] == pytest.approx(100 * len(confirmed) / found)
    assert values["mean_size"] == pytest.approx(np.mean(list(confirmed.values())))
    excess = [size - ours["size"][u] for u, size in confirmed.items() if ours["confirmed"][u]]
    assert values["size_less_replays"] == pytest.approx(np.mean(excess))
    assert where(table, method="replay", metric="found")["value"].item() == pytest.approx(
        100 * ours["found"].mean()
    )
