"""`benchmark --output`: it resumes, reuses, and destroys nothing."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import contrashift
from contrashift import progress
from contrashift.api.benchmark_result import SAVED_FILES
from contrashift.cli.main import main
from tests.workflow.runs import ROOT, wait_until

pytestmark = pytest.mark.usefixtures("in_examples")

SMALL = shlex.split("--users 4 --tuning-users 2 --subsets 6 --sizes 1,2 --output out")
OWN = ["benchmark", "ratings.csv", "--model", "counted.py:fit", "--methods", "random", *SMALL]
# Each fit leaves a mark, and once `limit` has as many bytes as there are marks, it waits.
MODEL = """
import pathlib, time, types
import numpy as np
from counted_helper import POWER

def fit(ratings, kept, seed):
    with open("fits", "a") as marks:
        marks.write(".")
    limit = pathlib.Path("limit")
    while limit.exists() and pathlib.Path("fits").stat().st_size >= limit.stat().st_size:
        time.sleep(0.1)
    matrix = np.zeros((ratings.n_users, ratings.n_items))
    matrix[ratings.users, ratings.items] = ratings.values**POWER * kept
    matrix /= np.linalg.norm(matrix, axis=0) + 1
    return types.SimpleNamespace(scores=lambda user: matrix[user] @ matrix.T @ matrix)
"""


@pytest.fixture(autouse=True)
def counted(in_examples):
    Path("counted.py").write_text(MODEL)
    Path("counted_helper.py").write_text("POWER = 1")
    yield
    sys.modules.pop("counted_helper", None)


def fits(*arguments):
    Path("fits").write_text("")
    assert main([*arguments, "--threads", "1"]) == 0
    return len(Path("fits").read_text())


def scores():
    return pd.read_csv("out/user_scores.csv")


@pytest.mark.slow
def test_a_second_run_and_an_added_method_reuse_the_retrainings_and_an_edit_does_not():
    first, before = fits(*OWN), scores()
    again = fits(*OWN, "--model", "./counted.py:fit")
    assert again < 10 < 6 * 6 + 4 * 12 < first and scores().equals(before)
    assert set(SAVED_FILES) == {path.name for path in Path("out").glob("[!.]*.*")}
    Path("low.py").write_text("def low(case): return -case.ratings")
    # One check, two sizes for each of four users, and the largest under another seed.
    assert again < fits(*OWN, "--methods", "low.py:low") <= again + 1 + 4 * 3
    Path("counted_helper.py").write_text("POWER = 3")
    assert fits(*OWN) == first and not scores().equals(before)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_a_stopped_run_leaves_no_process_and_goes_on(stop):
    whole, expected = fits(*OWN), scores()
    shutil.rmtree("out")
    Path("fits").write_text("")
    Path("limit").write_text("." * 60)
    command = [sys.executable, "-m", "contrashift", *OWN, "--threads", "2"]
    process = subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src")},
        # Tests that run in the background inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until(lambda: Path("fits").stat().st_size >= 60 or process.poll() is not None, "fits")
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        process.wait()
        wait_until(lambda: not any(map(is_at_work, children)), "the workers to end")
    finally:
        process.kill()
        Path("limit").unlink()

    assert len(children) >= 2
    assert fits(*OWN) < whole - 25
    assert scores().equals(expected)


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_input_with_the_name_of_an_output_is_refused_before_any_work(capsys):
    Path("out").mkdir()
    shutil.copy("ratings.csv", "out/pairs.csv")
    assert main(["benchmark", "out/pairs.csv", *OWN[2:]]) == 1
    assert "pairs.csv would be overwritten" in capsys.readouterr().err
    assert Path("out/pairs.csv").read_bytes() == Path("ratings.csv").read_bytes()
    assert not Path("fits").exists()


def test_the_table_is_printed_even_if_it_cannot_be_saved(capsys):
    Path("spoil.py").write_text(
        "def spoil(case):\n    open('out/summary.csv', 'w').write('mine')\n    return case.ratings"
    )
    assert main([*OWN, "--methods", "spoil.py:spoil", "--threads", "1"]) == 1
    printed = capsys.readouterr()
    assert "M_contra at size" in printed.out and "summary.csv would be overwritten" in printed.err
    assert Path("out/summary.csv").read_text() == "mine"


def test_a_name_leads_nowhere_else_and_an_edited_table_is_kept(planted):
    small = {"users": 2, "tuning_users": 1, "subsets": 2, "sizes": [1], "threads": 1}
    result = contrashift.benchmark(
        planted, "svd", ["random"], name="../../x", output="a/b", **small
    )
    assert [path.name for path in Path("a").iterdir()] == ["b"]
    result.save("a/b")
    Path("a/b/leaderboard.tex").write_text("edited")
    with pytest.raises(contrashift.InputError, match="has been edited since"):
        result.save("a/b")


def test_someone_elses_models_are_not_touched(capsys):
    Path("out/models/ratings").mkdir(parents=True)
    assert main(OWN) == 1
    assert "holds files that this command did not write" in capsys.readouterr().err


def test_an_edit_during_a_run_is_refused_and_stores_nothing_of_the_edited_model(capsys):
    editing = (
        "    if len(open('fits').read()) == 12:\n"
        "        open('counted_helper.py', 'w').write('POWER = 30')\n"
    )
    Path("counted.py").write_text(MODEL.replace("    limit = ", f"{editing}    limit = "))
    assert main([*OWN, "--threads", "1"]) == 1
    assert "was edited during the run" in capsys.readouterr().err


@pytest.mark.parametrize("damage", ["", '{"format": "written", "format_version": 1, "files": 3}'])
def test_the_remedy_for_a_damaged_list_of_written_files_keeps_the_retrainings(damage, capsys):
    first = fits(*OWN)
    Path("out/.contrashift-written.json").write_text(damage)
    Path("out/leaderboard.tex").write_text("edited")
    assert main(OWN) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert (
        "written.json is damaged" in message and Path("out/leaderboard.tex").read_text() == "edited"
    )
    for name in message.partition("delete these files in out, and run again: ")[2].split(", "):
        Path("out", name).unlink()
    assert fits(*OWN) < first / 4 and fits(*OWN) < first / 4


def test_piped_progress_has_a_line_a_step_and_counts_what_is_reused(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 10**6)
    fits(*OWN)
    printed = capsys.readouterr()
    assert "progress: retraining (subsets): 0 of 24 models [" in printed.err
    assert "progress: tuning: 0 of 1 methods" in printed.err and "progress" not in printed.out
    assert len(printed.err.splitlines()) < 20 and "\r" not in printed.err
    # A long step goes on reporting.
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    fits(*OWN, "--subsets", "8")
    printed = capsys.readouterr().err
    assert all(f"{done} of 32 models, 24 reused" in printed for done in (24, 32))


def test_against_names_one_of_the_methods_as_it_was_given(capsys):
    Path("low.py").write_text("def low(case): return -case.ratings")
    assert main([*OWN, "--against", "low.py:low"]) == 1
    assert "--against must be one of the methods, random; not 'low'" in capsys.readouterr().err
    assert not Path("fits").exists()
    fits(*OWN, "--methods", "low.py:low", "--against", "low.py:low", "--latex")
    assert "above or below that of low," in capsys.readouterr().out


def test_evaluate_prints_possible_intervals_and_nothing_of_what_an_own_model_prints(capsys):
    Path("counted.py").write_text(MODEL.replace("    limit = ", "    print('hi')\n    limit = "))
    command = "evaluate ratings.csv --lists --methods counted.py:fit --repeats 2 --fraction 0.99"
    assert main(command.split()) == 0
    printed = capsys.readouterr()
    assert "counted.py:fit" in printed.out and "[0.0, 100.0]" in printed.out
    assert "hi\n" in printed.err and "hi\n" not in printed.out
