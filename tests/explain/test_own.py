import os

import jsonschema
import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.own import ENTRY_SCHEMA, own_explainer_digest
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model

SOURCE = """
def scaled(case, by):
    return by * case.ratings

scaled.label, scaled.grid = "Scaled", {"by": [-1, 1]}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path / "mine.py"


def test_the_function_declares_a_label_and_a_grid_and_the_config_may_replace_them(file):
    declared = find_method(f"{file}:scaled")
    assert (declared.name, declared.label) == ("scaled", "Scaled")
    assert declared.grid["by"].default == [-1, 1]
    entry = {"function": f"{file}:scaled", "label": "Mine", "grid": {"by": [2, 3]}}
    jsonschema.validate(entry, ENTRY_SCHEMA)
    configured = find_method("mine", {"mine": entry})
    assert (configured.name, configured.label) == ("mine", "Mine")
    assert configured.grid["by"].default == [2, 3]
    assert find_method(f"{file}:scaled-liked").name == "scaled-liked"


def test_options_reach_the_function_and_its_weights_predict(svd, file):
    method, case = find_method(f"{file}:scaled"), Case(svd, probe_model(svd), 3)
    assert method.rank_cases([case])[0].weights.tolist() == (-case.ratings).tolist()
    removed = np.arange(len(case.history))[None] < 2
    assert method.predict(case, removed, by=2)["score", "sum"] == -2 * case.ratings[:2].sum()


def test_the_digest_follows_the_file_and_the_grid_alone(file):
    reference = f"{file}:scaled"
    before = own_explainer_digest(reference)
    os.utime(file, (0, 0))
    assert own_explainer_digest({"function": reference, "label": "New"}) == before
    assert own_explainer_digest({"function": reference, "grid": {"by": [5]}}) != before
    file.write_text("raise SystemExit('planning must not run this')")
    assert own_explainer_digest(reference) != before


@pytest.mark.parametrize(
    ("described", "message"),
    [
        ({"grid": {"by": 3}}, "must give 'by' a list"),
        ({"grid": {"by": []}}, "must give 'by' a list"),
        ({"grid": {"seed": [1]}}, "'seed', a name that is taken"),
        ({"grid": {"by": [1], "bye": [1]}}, r"cannot be called with \(case, by=..., bye=...\)"),
        ({"needs": ["luck"]}, "must be a list of some of item_embeddings"),
        ({"lable": "Mine"}, "perhaps label, grid and needs"),
    ],
)
def test_a_faulty_entry_is_told_what_is_wrong(file, described, message):
    with pytest.raises(InputError, match=message):
        find_method("mine", {"mine": {"function": f"{file}:scaled", **described}})
