from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from contrashift import benchmark
from contrashift.explain import lxr, masking, method
from contrashift.explain.case import Case
from contrashift.explain.lxr import Example, MaskNetwork
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model
from contrashift.report.results import Results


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


def autoencoder(ratings, kept, seed, output=lambda scores: scores):
    """A model that normalises the history, as Mult-VAE does, and gives probabilities."""
    torch = pytest.importorskip("torch")
    x = torch.zeros(ratings.n_users, ratings.n_items)
    x[ratings.users[kept], ratings.items[kept]] = 1
    weights = torch.corrcoef(x.T).nan_to_num()

    def forward(x):
        return (torch.nn.functional.normalize(x) @ weights).tanh().softmax(dim=1)

    def masked_scores(user, kept, items):
        x = torch.zeros(len(kept), ratings.n_items)
        x[:, ratings.items[ratings.history(user)]] = torch.as_tensor(kept, dtype=torch.float32)
        return output(forward(x)[:, items])

    return SimpleNamespace(
        scores=lambda user: forward(x[[user]])[0], masked_scores=masked_scores, forward=forward
    )


def detached_autoencoder(ratings, kept, seed):
    return autoencoder(ratings, kept, seed, lambda scores: scores.detach().numpy())


def test_lxrs_loss_and_gradient_are_the_papers_through_a_torch_model(ease):
    torch, model = pytest.importorskip("torch"), train_model(autoencoder, ease.ratings, {})
    cases, n_items = [Case(model, probe_model(model), u) for u in (3, 8)], ease.ratings.n_items
    network, items = MaskNetwork(n_items, np.random.default_rng(0)), [case.item for case in cases]
    x, given = torch.zeros(2, n_items), network.parameters
    x[0, cases[0].history] = x[1, cases[1].history] = 1
    first = torch.cat([x @ given["history"], torch.eye(n_items)[items] @ given["item"]], dim=1)
    hidden = ((first + given["first_bias"]).tanh() @ given["middle"] + given["middle_bias"]).tanh()
    mask = (hidden @ given["last"].T + given["last_bias"]).sigmoid()

    def log_probability(inputs):
        return model.fitted.returned.forward(inputs)[[0, 1], items].log().mean()

    expected = 2 * log_probability(x * (1 - mask)) - 3 * log_probability(x * mask)
    expected += mask[x > 0].mean()
    found = network.loss([Example.of(case) for case in cases], 3, 2)
    torch.testing.assert_close(found.float(), expected)
    gradients = (torch.autograd.grad(each, list(given.values())) for each in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-6)


def test_a_soft_score_is_the_masked_one_and_its_slopes_are_its_differences(planted):
    model = train_model("ease", planted, {})
    case = Case(model, probe_model(model), 3, about_lead=True)
    score = case.probe.soft_score(case.user, *case.contrast)
    n, random = len(case.history), np.random.default_rng(0)
    kept = random.random((5, n)) < np.linspace(0, 1, 5)[:, None]
    expected = masking.masked_contrast(case, kept, masking.DAMPING)
    np.testing.assert_allclose(score(kept.astype(float))[0], expected, atol=1e-4)
    for function in (score, partial(lxr.log_probabilities, [Example.of(case)])):
        # The second mask keeps less than one rating in all.
        for mask in (random.random(n), random.random(n) / n):
            above, below = (function(mask + step * np.eye(n))[0].ravel() for step in (1e-5, -1e-5))
            np.testing.assert_allclose(
                function(mask[None])[1][0], (above - below) / 2e-5, atol=1e-7
            )


@pytest.mark.parametrize("place", [0, 9, 10, 24])
def test_lxr_keeps_the_epoch_whose_masks_remove_the_item_soonest(ease, place):
    cases = [Case(ease, probe_model(ease), user) for user in range(10)]
    effects = [each.weights for each in find_method("leave-one-out").rank_cases(cases)]
    networks = [SimpleNamespace(masks=lambda *_: [-each for each in effects]) for _ in range(25)]
    networks[place] = SimpleNamespace(masks=lambda *_: effects)
    assert lxr.best_epoch(iter(networks), cases) is networks[place]


def test_lxr_chooses_its_epoch_on_no_recommendation(ease, monkeypatch):
    monkeypatch.setattr(lxr, "best_epoch", lambda networks, cases: cases)
    cases = lxr.trained_network(Case(ease, probe_model(ease), 0), [], 1, 1)
    assert cases and all(case.item != replace(case, asked=None).item for case in cases)


@pytest.mark.slow
def test_lxr_is_labelled_as_linearised_just_where_it_is(ease, monkeypatch):
    monkeypatch.setattr(lxr, "_EPOCHS", 1)
    monkeypatch.setattr(lxr, "_MOST_USERS", 8)
    size = {"users": 4, "tuning_users": 2, "subsets": 4, "sizes": [1], "allow_noise": True}
    through, linear = (
        benchmark(ease.ratings, fit, ["lxr"], threads=1, **size)
        for fit in (autoencoder, detached_autoencoder)
    )
    assert "LXR" in str(through) and "linearised" not in str(through)
    assert "LXR (linearised)" in str(linear)
    both = Results({"timings": pd.concat([each.tables["timings"] for each in (through, linear)])})
    assert both.label("lxr") == "LXR (linearised on some models)"
    assert both.label("leave-one-out") == "Leave one out (ours, except on EASE)"


def test_a_methods_label_and_access_are_those_on_the_model(ease, svd):
    pytest.importorskip("torch")
    own = [train_model(fit, ease.ratings, {}) for fit in (autoencoder, detached_autoencoder)]
    probes = [probe_model(model) for model in (ease, svd, *own)]
    assert [lxr.METHOD.label_on(probe) for probe in probes] == ["LXR", "LXR (linearised)"] * 2
    assert [lxr.METHOD.uses_on(probe) for probe in probes] == ["gradients"] * 3 + ["scores"]
    accent = find_method("accent")
    assert [accent.uses_on(probe) for probe in probes] == ["scores", "gradients", *["scores"] * 2]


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
