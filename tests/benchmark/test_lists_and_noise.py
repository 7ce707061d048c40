import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from contrashift.api.inputs import as_ratings
from contrashift.cli.main import main
from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model
from tests.workflow.runs import TINY, Run

pytestmark = pytest.mark.usefixtures("in_examples")

SMALL = shlex.split("benchmark ratings.csv --users 6 --tuning-users 2 --subsets 5 --threads 1")
COUNTS = """
import types
import numpy as np

def fit(ratings, kept, seed):
    counts = np.bincount(ratings.items[kept], minlength=ratings.n_items).astype(float)
    return types.SimpleNamespace(scores=lambda user: counts)
"""
# Any removal shifts the random stream, as in a library that samples from the rows it is given.
NOISY = """
import types
import numpy as np

def fit(ratings, kept, seed):
    with open("fits", "a") as marks:
        marks.write(".")
    scores = np.random.default_rng([seed, kept.sum()]).random((ratings.n_users, ratings.n_items))
    return types.SimpleNamespace(scores=lambda user: scores[user])
"""


def test_each_list_has_its_entries_and_its_table(capsys):
    asked = [*SMALL, *shlex.split("--clicks --model ease --penalty 20 --top 5,1")]
    assert main([*asked, "--methods", "random,leave-one-out", "--json", "--output", "out"]) == 0
    entries = pd.DataFrame(json.loads(capsys.readouterr().out))
    assert {"masked", "counterfactual", "m_contra"} <= set(entries["metric"])
    best = entries.query("method == 'leave-one-out' and metric == 'counterfactual'")
    assert best.groupby("top")["value"].mean().is_monotonic_decreasing
    assert best.groupby("top").size().to_dict() == {1: 4, 5: 4}
    assert set(best["uses"]) == {"exact retraining"}
    for name in ("leaderboard.txt", "report.html"):
        text = " ".join(Path("out", name).read_text("utf-8").split())
        assert "leaves the top 5" in text and "POS@5" in text and "POS@1" in text


def test_by_default_every_method_that_explains_a_score_is_asked_about_the_lead(capsys):
    Path("counts.py").write_text(COUNTS)
    asked = "--clicks --model counts.py:fit --replicates 2 --removed-may-return --output out"
    assert main([*SMALL, *shlex.split(asked)]) == 0
    text, warnings = capsys.readouterr()
    methods = pd.read_csv("out/leaderboard.csv")["method"]
    assert set(methods) == {"random", "blind", "jaccard", "jaccard-lead"}
    assert (warnings + " ".join(text.split())).count("lime needs") == 1
    # These data are clicks.
    for shown in (text, Path("out/report.html").read_text("utf-8")):
        assert not re.search(r"(\d|users'|users&#39;|the|whose)\s+rating", shown)


def test_a_user_who_clicked_everything_is_not_said_to_have_rated():
    clicks = pd.DataFrame({"user": list("aaabbc"), "item": list("xyzxyz")})
    model = train_model("ease", as_ratings(clicks), {})
    with pytest.raises(InputError, match="'a' has chosen every item"):
        find_method("jaccard").rank(model, probe_model(model), 0)


def test_a_list_longer_than_an_outcome_keeps_is_refused(capsys):
    assert main([*SMALL, "--top", "20"]) == 1
    assert "lengths up to 10" in capsys.readouterr().err


def test_a_noisy_model_is_stopped_early_and_if_it_goes_on_no_method_is_best(capsys):
    Path("noisy.py").write_text(NOISY)
    asked = [*SMALL, "--model", "noisy.py:fit", "--methods", "random"]
    assert main([*asked, "--subsets", "100"]) == 1
    assert "too noisy to judge" in (error := capsys.readouterr().err) and "--allow-noise" in error
    assert len(Path("fits").read_text()) < 100

    assert main([*asked, "--allow-noise", "--json", "--output", "out"]) == 0

    assert not pd.read_csv("out/leaderboard.csv").filter(like="_best").any(axis=None)


@pytest.mark.slow
def test_the_workflow_stops_it_too_before_any_shard(tmp_path):
    pytest.importorskip("snakemake")
    Path("noisy.py").write_text(NOISY)
    experiment = {"dataset": "planted", "model": "noisy"}
    run = Run(tmp_path / "run", TINY).configured(
        models={"noisy": f"{tmp_path}/noisy.py:fit"}, experiments=[experiment]
    )
    assert "set `allow_noise`" in run.attempt("retrainings").stdout
    assert not run.shards()
    run.configured(experiments=[experiment | {"allow_noise": True}]).finish("retrainings")
    assert run.shards()
