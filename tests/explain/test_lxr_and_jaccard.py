from dataclasses import replace

import numpy as np
import pytest

from contrashift.explain import lxr, method
from contrashift.explain.case import Case
from contrashift.explain.lxr import Example, MaskNetwork
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model


@pytest.fixture(scope="module")
def ease(planted):
    clicks = replace(planted, values=np.ones(len(planted)), kind="clicks")
    return train_model("ease", clicks, {"penalty": 30})


@pytest.mark.parametrize(("audience", "least", "shrinkage"), [("all", 1, 0), ("liked", 4, 10)])
def test_jaccard_is_the_overlap_of_two_sets_of_users(svd, planted, audience, least, shrinkage):
    def users(item):
        return set(planted.users[(planted.items == item) & (planted.values >= least)])

    case = Case(svd, probe_model(svd), 3)
    own = users(case.item)
    expected = [len(own & users(h)) / (len(own | users(h)) + shrinkage) for h in case.history]
    (found,) = find_method("jaccard").rank_cases([case], audience=audience, shrinkage=shrinkage)
    np.testing.assert_allclose(found.weights, expected)


def test_lxrs_loss_is_that_of_the_dense_network_on_masked_histories():
    torch, random = pytest.importorskip("torch"), np.random.default_rng(0)
    network, b = MaskNetwork(9, random), torch.tensor(random.normal(size=(9, 9))).float()
    histories, items = [np.array([4, 0, 2]), np.array([2, 7])], [5, 1]
    x, given = torch.zeros(2, 9), network.parameters
    x[0, histories[0]] = x[1, histories[1]] = 1
    first = torch.cat([x @ given["history"], torch.eye(9)[items] @ given["item"]], dim=1)
    hidden = ((first + given["first_bias"]).tanh() @ given["middle"] + given["middle_bias"]).tanh()
    mask = (hidden @ given["last"].T + given["last_bias"]).sigmoid()

    def log_probability(inputs):
        return ((inputs - x) @ b)[[0, 1], items].sigmoid().log().mean()

    expected = 2 * log_probability(x * (1 - mask)) - 3 * log_probability(x * mask)
    examples = [Example(h, i, b[h, i].numpy()) for h, i in zip(histories, items, strict=True)]
    torch.testing.assert_close(network.loss(examples, 3, 2), expected + mask[x > 0].mean())


def test_lxr_learns_which_clicks_carry_the_score_and_is_trained_once(ease, monkeypatch):
    pytest.importorskip("torch")
    probe = probe_model(ease)
    first = find_method("lxr").rank(ease, probe, 0)
    assert find_method("lxr").rank(ease, probe_model(ease), 0).weights.tolist() == [*first.weights]
    monkeypatch.delattr(lxr, "trained_network")
    named, real = (
        find_method(name).rank_users(ease, probe, range(60)) for name in ("lxr", "leave-one-out")
    )
    places = [
        (truth.weights < truth.weights[each.order[:3], None]).mean()
        for each, truth in zip(named, real, strict=True)
    ]
    # By chance, a named click would outweigh half of the others.
    assert np.mean(places) > 0.7


def test_lxr_is_skipped_without_torch(ease, monkeypatch):
    monkeypatch.setattr(method, "find_spec", lambda name: None)
    assert "lxr needs torch" in find_method("lxr").why_not(ease, probe_model(ease))
