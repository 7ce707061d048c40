"""Typed settings are stored as release 0.3.0 stored them, and refuse what cannot be trained."""

import json

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.models.registry import family_of


def checked(model, **given):
    return family_of(model).settings.checked(model, given)


@pytest.mark.parametrize(
    ("model", "given", "stored"),
    [
        (
            "svd",
            {"regularisation": 0, "factors": np.int64(4), "device": "cpu"},
            '{"engine": "compiled", "factors": 4, "epochs": 20, "learning_rate": 0.005, '
            '"regularisation": 0, "seed": 0}',
        ),
        (
            "svd",
            {"device": "cuda"},
            '{"engine": "compiled", "factors": 32, "epochs": 20, "learning_rate": 0.005, '
            '"regularisation": 0.02, "seed": 0, "device": "cuda"}',
        ),
        (
            "bpr",
            {"regularisation": 0, "seed": 3},
            '{"factors": 32, "epochs": 30, "learning_rate": 0.2, "regularisation": 0.0, "seed": 3}',
        ),
        ("ease", {"seed": 3}, '{"penalty": 300.0, "max_items": null, "factors": 0, "seed": 0}'),
    ],
)
def test_the_stored_form_is_that_of_the_release(model, given, stored):
    assert json.dumps(dict(checked(model, **given))) == stored
    assert json.dumps(dict(family_of(model).settings(**json.loads(stored)))) == stored


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("svd", "factors", 2.0),
        ("svd", "seed", None),
        ("svd", "seed", 2**32),
        ("svd", "learning_rate", 0),
        ("svd", "learning_rate", float("nan")),
        ("svd", "regularisers", {}),
        ("bpr", "regularisation", float("inf")),
        ("bpr", "regularisation", "0.1"),
        ("bpr", "device", "cuda"),
        ("mlp", "epochs", True),
        ("ease", "penalty", 0.01),
        ("ease", "max_items", 1),
    ],
)
def test_a_bad_setting_is_refused_by_its_name(model, name, value):
    with pytest.raises(InputError, match=name):
        checked(model, **{name: value})
