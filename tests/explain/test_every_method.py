import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.explain.registry import built_in_methods, find_method
from contrashift.models.registry import probe_model, train_model

METHODS = built_in_methods()
EVERY_METHOD = pytest.mark.parametrize("name", METHODS)


@pytest.fixture(scope="module", params=["svd", "svd-biased", "mlp", "mlp-smooth"])
def trained(request, planted):
    model = train_model(request.param, planted, {"factors": 16})
    return model, probe_model(model)


@EVERY_METHOD
def test_ranks_the_whole_history_the_same_alone_and_in_a_batch(trained, planted, name):
    alone = METHODS[name].rank(*trained, 3)
    assert sorted(alone.order) == list(range(len(planted.history(3))))
    assert np.isfinite(alone.weights).all()
    batched = METHODS[name].rank_users(*trained, [8, 3, 5])[1]
    assert batched.order.tolist() == alone.order.tolist()


@EVERY_METHOD
def test_liked_items_come_first_when_asked(trained, planted, name):
    order = find_method(f"{name}-liked").rank(*trained, 3, liked_by="rating").order
    liked = (planted.values[planted.history(3)] >= 4)[order].tolist()
    assert liked == sorted(liked, reverse=True)
    assert set(liked) == {True, False}


def test_an_unknown_method_is_named():
    with pytest.raises(InputError, match="'kontra'; choose from contra"):
        find_method("kontra")


def test_an_own_explainer_is_loaded_from_its_file_and_checked(trained, planted, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def lowest(case): return -case.ratings\ndef broken(case): return [1.0]\n")
    own = {"lowest": f"{file}:lowest", "broken": f"{file}:broken", "gone": f"{file}:gone"}
    ranked = planted.values[planted.history(3)][find_method("lowest", own).rank(*trained, 3).order]
    assert ranked.tolist() == sorted(ranked)
    with pytest.raises(InputError, match="'broken' must return one finite number for each"):
        find_method("broken", own).rank(*trained, 3)
    with pytest.raises(InputError, match="has no function 'gone'"):
        find_method("gone", own)
