"""Files as a release wrote them, from planted data. Add a folder for a new version; edit none."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from snakemake.utils import update_config

from contrashift import Ratings, Recommender
from contrashift.evaluation.removals import Removal
from contrashift.evaluation.shards import Block, Series
from contrashift.evaluation.store import Store
from contrashift.models.registry import load_model
from planning.config import complete_config
from planning.studies import plan_studies

HERE = Path(__file__).parent
BLOCK = Block(Series("subsets"), range(1), 3)


@pytest.fixture(params=sorted(HERE.glob("version-*")), ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.fixture
def ratings(stored):
    return Ratings.load(stored / "ratings.npz")


def test_prepared_ratings(ratings, expected):
    found = {"count": len(ratings), "sum": ratings.values.sum(), "first_title": ratings.titles[0]}
    assert found == expected["ratings"]
    assert ratings.times is None
    assert ratings.seen_items(0).tolist() == ratings.items[ratings.history(0)].tolist()


@pytest.mark.parametrize("model", ["svd", "svd-biased", "mlp"])
def test_a_model_recommends_what_it_did(stored, ratings, expected, model):
    found = Recommender.load(stored / f"{model}.npz", ratings).explain("1", method="random")
    item, score = expected["recommendations"][model]
    assert found.recommendation.item == item
    assert found.recommendation.score == pytest.approx(score, abs=1e-5)


def test_ease_of_version_1_scores_as_it_did_and_claims_no_proof():
    ratings = Ratings.load(HERE / "version-1/ratings.npz")
    found = Recommender.load(HERE / "models/ease-version-1.npz", ratings).smallest_explanation("1")
    assert found.recommendation.score == pytest.approx(0.2499902242, abs=1e-9)
    assert (bool(found.reasons), found.at_least, found.estimate) == (True, None, True)


def test_a_model_with_its_ratings():
    (found,) = Recommender.load(HERE / "models/ease-with-ratings.npz").recommend("1", 1)
    assert (found.title, found.score) == ("Planted film 5", pytest.approx(0.2503443683, abs=1e-9))


def test_a_shard(stored, ratings, expected, tmp_path):
    shutil.copytree(stored / "subsets", tmp_path / "outcomes/subsets")
    store = Store(tmp_path, load_model(stored / "svd.npz", ratings))
    groups = [
        [Removal(0, n, np.array(removed))] for n, (removed, _) in enumerate(expected["shard"])
    ]
    found = store.shard(BLOCK.series, BLOCK.whole, groups)
    assert [each.best_items[0] for (each,) in found] == [best for _, best in expected["shard"]]


def test_a_config_with_every_key(stored):
    config = yaml.safe_load((HERE.parents[1] / "config.yaml").read_text())
    update_config(config, json.loads((stored / "config.json").read_text()))
    complete_config(config)
    assert [study.model for study in plan_studies(config)[0]] == ["svd", "mlp"]
