"""What a run prints. tests/workflow/test_smoke.py covers a whole run and its answer."""

import sys

import pytest

from tests.workflow.runs import TINY, Run

pytestmark = pytest.mark.slow

DATA = "results/tiny/data/planted.npz"
# Runs its arguments at a terminal of 100 columns.
AT_A_TERMINAL = """
import os, pty, sys
command = ["sh", "-c", 'stty cols 100 rows 30; exec "$@"', "sh", *sys.argv[1:]]
sys.exit(os.waitstatus_to_exitcode(pty.spawn(command)))
"""


def test_a_terminal_shows_a_bar_with_the_running_rules_and_the_log_has_each_job(tmp_path):
    run = Run(tmp_path / "run", TINY)
    done = run.attempt("retrainings", within=[sys.executable, "-c", AT_A_TERMINAL])
    assert done.returncode == 0
    assert "steps |" in done.stdout and " retrain" in done.stdout
    assert "rule retrain:" not in done.stdout and "done after" not in done.stdout
    (log,) = run.folder.glob(".snakemake/log/*.log")
    assert str(log) in done.stdout and "rule retrain:" in log.read_text()


def test_a_failure_is_shown_with_its_log(tmp_path):
    run = Run(tmp_path / "run", TINY | {"users": 100_000})
    done = run.attempt("retrainings")
    assert done.returncode != 0
    failed = [path.read_text() for path in run.results.glob("logs/sample/**/*.log")]
    (message,) = {text for text in failed if "error: " in text}
    assert "Error in rule sample" in done.stdout and message in done.stdout


@pytest.mark.parametrize(
    ("flag", "shown"),
    [("--printshellcmds", "rule preprocess:"), ("--dry-run", "Job stats"), ("--summary", DATA)],
)
def test_snakemakes_own_flags_show_what_they_promise(tmp_path, flag, shown):
    assert shown in Run(tmp_path / "run", TINY).finish(DATA, flag)
