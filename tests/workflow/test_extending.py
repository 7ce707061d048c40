"""The recipes of docs/architecture.md, and Snakemake's own ways of using a workflow."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from contrashift.tables import read_table
from planning.environment import conda_environment
from tests.workflow.runs import ROOT, TINY, Run

pytestmark = pytest.mark.slow

FAMILY = """
from contrashift.models.family import POSITIVE, Family, Option

FAMILY = Family(
    "toy",
    labels={"toy": "Damped item means"},
    options={"damping": Option(5, POSITIVE)},
    visit_seconds=lambda settings: 1e-8,
)
"""
MODEL = """
import numpy as np

from contrashift.models.base import Model


class Toy(Model):
    @classmethod
    def train(cls, name, ratings, settings):
        model = cls(name, ratings, dict(settings), {})
        model.parameters = {"means": model.means([])}
        return model

    def means(self, removed):
        items, values = (np.delete(a, removed) for a in (self.ratings.items, self.ratings.values))
        sums, counts = (np.bincount(items, w, self.ratings.n_items) for w in (values, None))
        return sums / (counts + self.settings["damping"])

    def scores(self, user, p_u=None):
        return self.parameters["means"]

    def retrain(self, retrainings, threads=1):
        return np.array([self.means(each.removed) for each in retrainings for _ in each.users])


MODEL = Toy
"""
PROBE = "from contrashift.models.probe import Probe as PROBE\n"
METHOD = """
from contrashift.explain.case import Ranking
from contrashift.explain.method import Method, one_by_one
from contrashift.models.family import values_to_try


def extreme(case, sign=1):
    return Ranking.by_weight(case, sign * case.ratings)


METHOD = Method(
    "extreme",
    one_by_one(extreme),
    "Extreme ratings",
    colour="#123456",
    grid={"sign": values_to_try([1, -1], {"enum": [1, -1, 0]})},
)
"""


def test_a_new_family_is_one_package_and_a_new_method_one_file(checkout, tmp_path):
    source = checkout / "src/contrashift"
    (source / "models/toy").mkdir()
    for name, text in {"__init__": FAMILY, "model": MODEL, "probe": PROBE}.items():
        (source / f"models/toy/{name}.py").write_text(text)
    (source / "explain/extreme.py").write_text(METHOD)
    run = Run(tmp_path / "run", TINY, checkout).configured(
        experiments=[{"dataset": "planted", "model": "toy"}],
        methods=["extreme", "contra", "replay", "random"],
        toy={"damping": 2},
        tuning={"extreme": {"sign": [-1, 0]}},
    )

    output = run.finish()

    def table(name):
        return read_table(run.results / f"tables/{name}.csv")

    assert set(table("explanations")["method"]) == {"extreme", "random"}
    assert set(table("tuning").query("method == 'extreme'")["sign"]) == {-1, 0}
    assert set(table("protocol").query("key == 'toy.damping'")["choice"]) == {"2"}
    reasons = table("skipped").set_index("method")["reason"]
    assert reasons["replay"] == "replay needs a record of the training, which toy does not offer"
    assert "nudged" in reasons["contra"] and reasons["contra"] in output
    page = (run.results / "report.html").read_text("utf-8")
    assert "Extreme ratings" in page and "Damped item means" in page
    assert "unknown key 'toy.dampng'" in run.configured(toy={"dampng": 2}).attempt("-n").stdout


def test_the_workflow_is_a_module_of_another(tmp_path, finished):
    config = {key: value for key, value in finished.config.items() if key != "name"}
    config["datasets"] = {"own": {"ratings": str(finished.folder / "my ratings.csv")}}
    scores = "results/default/tables/explanations.csv"
    (tmp_path / "Snakefile").write_text(
        f"module study:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {config!r}\n\n"
        "use rule * from study as study_*\n\n"
        f"rule mine:\n    input: {scores!r}\n"
        "    output: 'mine.csv'\n    shell: 'cp {input} {output}'\n"
    )

    command = [sys.executable, "-m", "snakemake", "--cores=1", "mine"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr[-4000:]
    assert (tmp_path / "mine.csv").read_text() == (
        finished.results / "tables/explanations.csv"
    ).read_text()


def test_conda_gets_one_file_with_every_pin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = Path(conda_environment(is_deployed=True)).read_text()
    pins = yaml.safe_load(text)["dependencies"][-1]["pip"]
    assert pins == (ROOT / "envs/requirements.txt").read_text().splitlines()[1:]


def test_an_own_model_and_explainer_get_a_page_about_their_run(tmp_path):
    run = Run(tmp_path / "run", TINY, flags=("--cores=2",)).configured(
        against="low",
        models={"007": "mine.py:fit"},
        explainers={"low": {"function": "mine.py:low", "label": "<b>Low</b> & co"}},
        experiments=[{"dataset": "planted", "model": "007", "users_per_retraining": 2}],
    )
    run.folder.mkdir()
    (run.folder / "mine.py").write_text(
        "import numpy as np\nfrom types import SimpleNamespace\n\n"
        "def low(case):\n    return -case.ratings\n\n"
        "def fit(ratings, kept, seed):\n"
        "    sums = np.bincount(ratings.items, ratings.values * kept, ratings.n_items)\n"
        "    return SimpleNamespace(scores=lambda user: sums)\n"
    )

    run.finish()

    page = (run.results / "report.html").read_text("utf-8")
    assert "Does it reproduce" not in page and "not run" not in page.split("</style>")[1]
    assert "&lt;b&gt;Low&lt;/b&gt; &amp; co" in page and "<b>Low" not in page
    latex = (run.results / "tables/leaderboard.tex").read_text("utf-8")
    assert "below that of &lt;b&gt;Low" in page and r"below that of \textless{}b" in latex
    board = read_table(run.results / "tables/leaderboard.csv")
    assert set(zip(board["model"], board["method"], strict=True)) == {
        ("007", "low"),
        ("007", "random"),
    }
    assert run.would_run() == {}
