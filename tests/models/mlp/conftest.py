import pytest

from contrashift.data.planted import planted_ratings
from contrashift.models.registry import train_model


@pytest.fixture(scope="session")
def tiny():
    return planted_ratings(users=9, items=14, seed=1)


@pytest.fixture(scope="session", params=["mlp", "mlp-smooth"])
def name(request):
    return request.param


@pytest.fixture(scope="session")
def mlp(name, planted):
    """Sizes up to 16 share their compiled kernels, which keeps these tests quick."""
    return train_model(name, planted, {"factors": 12, "epochs": 4, "batch_size": 150})


@pytest.fixture(scope="session")
def tiny_mlp(name, tiny):
    return train_model(name, tiny, {"factors": 6, "epochs": 15, "batch_size": 16})
