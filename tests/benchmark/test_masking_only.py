import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import contrashift
from contrashift.cli.main import main
from contrashift.errors import InputError
from contrashift.evaluation.design import Design, Variant
from contrashift.evaluation.masking import Masked, masking_rows
from contrashift.models.svd.model import Svd
from contrashift.report.results import where
from contrashift.tables import read_table

SMALL = {"users": 12, "tuning_users": 4, "subsets": 10, "sizes": [1, 3]}


class Checkpoint:
    """A model that heeds neither `kept` nor `seed`, and is another each time."""

    fits = 0

    def __init__(self, ratings, kept, seed):
        Checkpoint.fits += 1
        self.ratings, shape = ratings, (ratings.n_items, ratings.n_items)
        self.weights = Checkpoint.weights = np.random.default_rng(self.fits).normal(size=shape)

    def scores(self, user):
        return self.weights[self.ratings.items[self.ratings.history(user)]].sum(axis=0)

    def masked_scores(self, user, kept, items):
        return kept @ self.weights[self.ratings.items[self.ratings.history(user)]][:, items]


def by_weight(case, sign):
    return sign * Checkpoint.weights[case.history, case.item]


by_weight.grid = {"sign": [-1, 1]}


def masked(ratings, model=Checkpoint, methods=(by_weight, "random"), **keywords):
    keywords = SMALL | {"masking_only": True} | keywords
    return contrashift.benchmark(ratings, model, list(methods), **keywords)


def test_one_fit_gives_the_scores_of_masks_applied_by_hand(planted):
    Checkpoint.fits = 0
    tables = masked(planted).tables
    assert Checkpoint.fits == 1
    assert where(tables["tuning"], method="by_weight", chosen=True)["sign"].item() == 1
    design, expected = Design("ratings", [], **SMALL), []
    for user in design.draw_users(planted)[4:]:
        positions = planted.history(user)
        history = planted.items[positions]

        def best(hidden, history=history):
            scores = Checkpoint.weights[np.delete(history, hidden)].sum(axis=0)
            scores[history] = -np.inf
            return scores.argmax()

        item = best([])
        order = np.argsort(-Checkpoint.weights[history, item])
        subsets = [design.sampler(planted).subset(user, n).removed for n in range(10)]
        hidden = [np.searchsorted(positions, each) for each in subsets]
        hits = [np.isin(order[:3], each).mean() for each in hidden if best(each) != item]
        steps = np.cumsum([0, *map(len, np.array_split(order, 10))])
        pos, neg = (np.mean([best(o[:n]) == item for n in steps]) for o in (order, order[::-1]))
        expected.append([np.mean(hits) if hits else np.nan, best(order[:3]) != item, pos, neg])
    found = where(tables["user_scores"], method="by_weight")
    columns = ["m_contra_3", "counterfactual_3", "pos", "neg"]
    np.testing.assert_allclose(found[columns], 100 * np.array(expected), atol=0.01)
    (pos,) = where(tables["masking"], method="random", metric="pos").itertuples()
    by_user = where(tables["user_scores"], method="random")["pos"]
    assert pos.ci_low < pos.value == pytest.approx(by_user.mean(), abs=0.01)
    assert where(tables["pairs"], metric="neg")["p_value"].item() < 0.05


def test_a_built_in_model_is_never_retrained(planted, monkeypatch):
    monkeypatch.setattr(Svd, "retrain", None)
    summary = masked(planted, "svd", ["fia"], learning_rate=0.03, users=30).tables["summary"]
    values = summary.set_index("metric")["value"]
    assert values["counterfactual"] == values["masked"] > 0


def test_no_file_tells_of_retraining_or_is_left_from_a_run_that_did(planted, tmp_path):
    earlier = masked(planted, "svd", ["fia"], masking_only=False, allow_noise=True)
    earlier.save(tmp_path)
    (tmp_path / "datamodel.csv").write_text("edited")
    masked(planted, "ease", ["replay", "random"]).save(tmp_path)
    assert not (tmp_path / "transfer.csv").exists()
    assert (tmp_path / "datamodel.csv").read_text() == "edited"
    for path in tmp_path.iterdir():
        assert b"retrain" not in path.read_bytes().lower(), path.name


def test_no_interval_of_pos_reaches_under_the_unmasked_step():
    gone = np.array([[0] + [1] * 10] * 4)
    rows = masking_rows({"a": Masked(*[gone] * 4)}, np.ones(1), Variant(masking_only=True))
    pos = next(rows)
    assert pos["ci_low"] == pytest.approx(100 / 11) and pos["ci_high"] > 50


@pytest.mark.slow
@pytest.mark.usefixtures("in_examples")
def test_the_manuals_mult_vae_is_never_said_to_be_retrained(capsys):
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs/benchmark.md").read_text("utf-8")
    (line,) = re.findall(r"^contrashift (benchmark .*--masking-only.*)", page, re.MULTILINE)
    assert main(shlex.split(f"{line} --users 20 --tuning-users 4 --subsets 20 --output out")) == 0
    shown = [Path("out", name).read_text("utf-8") for name in ("leaderboard.tex", "report.html")]
    out, err = capsys.readouterr()
    for text in (out, *shown):
        assert "POS@" in text and "NEG@" in text and "masking only" in text
        assert "retrain" not in re.sub(r"base64,[^\"]*", "", text + err).lower()
    board = where(read_table(Path("out/leaderboard.csv")), list_length=10).set_index("method")
    assert board["pos"]["lime"] < board["pos"]["random"] and board["masking_only"].all()
    assert not Path("out/models").exists()


class WithoutMasks:
    def __init__(self, ratings, kept, seed):
        self.scores = lambda user: np.arange(ratings.n_items)


class AtOdds(Checkpoint):
    def scores(self, user):
        return -super().scores(user)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"judge_seeds": 2}, "fits one model"),
        ({"replicates": 2}, "fits one model"),
        ({"model": WithoutMasks}, "needs scores under a masked history"),
        ({"model": AtOdds}, "with nothing masked"),
    ],
)
def test_refusals(keywords, message, planted):
    with pytest.raises(InputError, match=message):
        masked(planted, methods=["random"], **keywords)
