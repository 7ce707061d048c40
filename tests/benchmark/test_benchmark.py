import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift.cli.main import main
from contrashift.report.results import where
from contrashift.tables import read_table

pytestmark = pytest.mark.usefixtures("in_examples")

SMALL = {"users": 6, "tuning_users": 3, "subsets": 8}
FLAGS = shlex.split("--users 6 --tuning-users 3 --subsets 8 --threads 1")


@pytest.mark.slow
def test_the_documented_commands_and_program(blocks, capsys):
    pytest.importorskip("seaborn")
    outputs = []
    for line in "".join(blocks("sh")).splitlines():
        # test_masking_only.py runs this one, which needs torch.
        if "--masking-only" in (words := shlex.split(line)[1:]):
            continue
        assert main(words + FLAGS * (words[0] == "benchmark")) == 0
        outputs.append(capsys.readouterr().out)
    for output, shown in zip(
        outputs,
        ["Surprising ratings", r"{LIME} & ", "Replay", "judged by 4", "Retrained"],
        strict=True,
    ):
        assert shown in output
    page = Path("results/report.html").read_text("utf-8")
    assert "ours" not in page and "damping = " in page and 'src="data:image/png' in page
    assert Path("results/leaderboard.png").is_file()
    assert Path("results/leaderboard.txt").read_text("utf-8") == outputs[2]
    (program,) = (block for block in blocks("python") if not block.startswith("#"))
    exec(program, {})
    assert set(read_table(Path("results/datamodel.csv"))["method"]) == {"fia", "surprising"}


@pytest.mark.slow
def test_the_numbers_are_the_workflows(capsys):
    pytest.importorskip("snakemake")
    Path("small.yaml").write_text(json.dumps(SMALL))
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-c1",
        "-s",
        Path(__file__).parents[2] / "Snakefile",
    ]
    command += ["results/own/tables/explanations.csv", "--configfile", "own.yaml", "small.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    table = read_table(Path("results/own/tables/explanations.csv"))
    for name, model, count in (
        ("svd", "svd", 3),
        ("neighbours", "neighbours.py:ItemNeighbours", 2),
    ):
        asked = [
            "--name",
            "mine",
            "--model",
            model,
            "--methods",
            "random,lime,my_explainer.py:surprising",
        ]
        assert main(["benchmark", "ratings.csv", "--json", *asked, *FLAGS]) == 0
        ours = pd.DataFrame(json.loads(capsys.readouterr().out)).iloc[:, :6]
        theirs = where(table, model=name, variant="main")[ours.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-7)
        assert ours["method"].nunique() == count and ours["value"].nunique() > 5


def test_tuning_finds_the_option_that_is_right_by_construction(planted):
    """A recommendation changes if, and only if, the user's first rating is removed."""

    class Model:
        def __init__(self, ratings, kept, seed):
            self.ratings, self.kept = ratings, kept

        def scores(self, user):
            history = self.ratings.history(user)
            scores = np.arange(self.ratings.n_items, dtype=float)
            return scores * (1 if self.kept[history[0]] else -1) + self.kept[history].sum()

    def oracle(case, sign):
        return sign * np.arange(len(case.history))

    oracle.grid = {"sign": [1, -1]}
    result = contrashift.benchmark(
        planted,
        Model,
        [oracle, "random", "margin"],
        **SMALL | {"subsets": 30, "users": 12},
        threads=1,
    )
    assert where(result.tables["tuning"], method="oracle", chosen=True)["sign"].item() == -1
    assert where(result.scores, method="oracle", size=1)["value"].tolist() == [100, 100, 100]
    assert result.tables["leaderboard"]["m_contra_1_best"].tolist() == [True, False]
    assert result.tables["leaderboard"]["recurs"].isna().all()
    assert "Skipped: margin." in " ".join(str(result).split())
    assert "margin needs gradients" in result._repr_html_()


def test_users_functions_keep_apart_and_their_prints_and_labels_do_no_harm(capsys):
    Path("a.py").write_text(
        "def lime(case):\n    print('hi')\n    return case.ratings\nlime.label = '=1+1'"
    )
    Path("b.py").write_text("def lime(case): return -case.ratings")
    command = ["benchmark", "ratings.csv", "--methods", "a.py:lime,b.py:lime-liked", "--csv"]
    assert main([*command, *FLAGS, "--no-spreadsheet"]) == 0
    assert ",=1+1," in capsys.readouterr().out
    assert main([*command, *FLAGS]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table["method"].tolist() == ["lime-2", "lime-3-liked"]
    assert table["label"][0] == "'=1+1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--methods kontra", "unknown method 'kontra'"),
        ("--methods ,", "methods must be a list"),
        ("--methods my_explainer.py:gone", "has no function 'gone'"),
        ("--users 0", "users must be a whole number of at least 1"),
        ("--users 500", "fewer than the run needs: lower --users and --tuning-users"),
        ("--sizes 1,20", "smaller than --min-ratings"),
        ("--output ratings.csv", "--output must be a folder"),
        (
            "--model neighbours.py:ItemNeighbours --factors 8",
            "factors is not a setting of your own",
        ),
        ("--model neighbours.py:ItemNeighbours --methods fia", "no method is left: fia needs"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(flags, message, capsys):
    assert main(["benchmark", "ratings.csv", *shlex.split(flags)]) == 1
    assert message in capsys.readouterr().err
