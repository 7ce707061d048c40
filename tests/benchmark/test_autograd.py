"""Autograd on a torch twin of our SVD must give what is written out by hand for that."""

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model

torch = pytest.importorskip("torch")


class Dot(torch.nn.Module):
    penalty = 0.02

    def __init__(self, p, q):
        super().__init__()
        self.user_embedding, self.item_embedding = (
            torch.nn.Embedding.from_pretrained(torch.tensor(each).double(), False, sparse=True)
            for each in (p, q)
        )

    def forward(self, users, items):
        return (self.user_embedding(users) * self.item_embedding(items)).sum(dim=1)


@pytest.fixture(scope="module")
def ours(planted):
    return train_model("svd", planted, {"learning_rate": 0.03})


def twin_of(ours, module=Dot):
    def fit(ratings, kept, seed):
        return module(ours.parameters["p"] * kept.mean(), ours.parameters["q"])

    model = train_model(fit, ours.ratings, {})
    return model, probe_model(model)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("influence", {"scope": "all"}),
        ("influence", {"scope": "user"}),
        ("margin", {}),
        ("similarity", {}),
    ],
)
def test_weights_equal_those_of_our_own_svd(ours, name, options):
    expected = find_method(name).rank(ours, probe_model(ours), 3, **options).weights
    found = find_method(name).rank(*twin_of(ours), 3, **options).weights
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())


def test_the_nudge_descends_the_items_score(ours):
    model, probe = twin_of(ours)
    p, q = ours.parameters["p"], ours.parameters["q"]
    nudged = probe.nudge(np.array([3, 4]), np.array([9, 2]), steps=10, eta=0.01)
    np.testing.assert_allclose(nudged, p[[3, 4]] - 0.1 * q[[9, 2]], atol=1e-6)
    np.testing.assert_allclose(model.scores(3, nudged[0]), q @ nudged[0], atol=1e-6)


def test_a_module_that_bypasses_its_embedding_is_told(ours):
    class Bypassing(Dot):
        def forward(self, users, items):
            return (self.user_embedding.weight[users] * self.item_embedding(items)).sum(dim=1)

    with pytest.raises(InputError, match=r"look the users up as self.user_embedding\(users\)"):
        find_method("margin").rank(*twin_of(ours, Bypassing), 3)
