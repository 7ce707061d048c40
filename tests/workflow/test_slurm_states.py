"""No state of a job hangs a run. The SLURM plugin is real, and scripts stand in for SLURM."""

import asyncio
import os
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import snakemake_executor_plugin_slurm as plugin

from runtime.slurm import watch_slurm_jobs
from tests.workflow.runs import ROOT, TINY, Run

FAILS = "the command fails"
ENDED = [
    *("BOOT_FAIL", "CANCELLED", "CANCELLED by 1000", "CANCELLED+", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT"),
]
STUCK = [
    *("PREEMPTED", "REVOKED", "SPECIAL_EXIT", "REQUEUE_HOLD", "RESV_DEL_HOLD", "LAUNCH_FAILED"),
    *("COMPLETING", "STAGE_OUT", "REQUEUED", "A_STATE_OF_A_LATER_SLURM", None),
]


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """A folder on the path, where sacct and squeue print a file each and scancel writes one."""
    folder = tmp_path / "bin"
    folder.mkdir()
    scripts = dict.fromkeys(("scontrol", "sinfo", "sacctmgr"), "")
    scripts["sacct"] = 'case "$*" in *parsable2*) cat "$0.txt";; esac'
    scripts["squeue"] = 'cat "$0.txt"'
    scripts["scancel"] = 'echo "$@" >> "$0.txt"'
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
        (folder / f"{name}.txt").touch()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


@pytest.fixture
def logger():
    return MagicMock()


@pytest.fixture
def fate(commands, logger, monkeypatch):
    """Given what sacct and squeue say of job 7 at each check: how it ends, and at which check."""
    monkeypatch.setattr(plugin, "query_job_status", plugin.query_job_status)
    monkeypatch.setattr(plugin.Executor, "check_active_jobs", plugin.Executor.check_active_jobs)
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: 300)
    watch_slurm_jobs()

    def follow(command, checks, requeue=False):
        executor = MagicMock(run_uuid="run", _submitted_job_clusters=set(), logger=logger)
        executor.get_status_command.return_value = command
        settings = executor.workflow.executor_settings
        settings.init_seconds_before_status_checks, settings.status_attempts = 40, 5
        settings.requeue = requeue
        executor.next_seconds_between_status_checks = executor._status_query_calls = 0
        executor._status_query_min_seconds = executor._status_query_max_seconds = 0
        job = SimpleNamespace(external_jobid="7", aux={})

        async def waiting():
            return [each async for each in plugin.Executor.check_active_jobs(executor, [job])]

        for number, states in enumerate(checks, 1):
            for name, state in zip(("sacct", "squeue"), states, strict=True):
                (commands / f"{name}.txt").unlink(missing_ok=True)
                if state != FAILS:
                    (commands / f"{name}.txt").write_text(f"7|{state}\n" if state else "")
            if not asyncio.run(waiting()):
                assert executor.report_job_success.called != executor.report_job_error.called
                return "done" if executor.report_job_success.called else "failed", number
        return "waiting", len(checks)

    return follow


@pytest.mark.parametrize("command", ["sacct", "squeue"])
@pytest.mark.parametrize("state", ENDED)
def test_a_job_that_has_ended_fails_at_once(fate, command, state):
    assert fate(command, [(state, state if command == "squeue" else None)]) == ("failed", 1)


@pytest.mark.parametrize("command", ["sacct", "squeue"])
@pytest.mark.parametrize("state", STUCK)
def test_a_stuck_or_forgotten_job_is_cancelled_and_fails(fate, commands, command, state):
    outcome, check = fate(command, [(state, state)] * 10)
    assert outcome == "failed" and check > 1
    assert (commands / "scancel.txt").read_text() == "7\n"


@pytest.mark.parametrize(
    "reason",
    [
        *("PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxMemPerJob"),
        *("DependencyNeverSatisfied", "launch failed requeued held"),
    ],
)
def test_a_job_that_can_never_start_fails_and_the_reason_is_told_once(fate, logger, reason):
    assert fate("sacct", [("PENDING", f"PENDING {reason}")] * 10) == ("failed", 10)
    assert sum(reason in call.args[0] for call in logger.warning.call_args_list) == 1


@pytest.mark.parametrize(
    ("checks", "requeue"),
    [
        pytest.param([("RUNNING", "RUNNING")] + [("RUNNING", None)] * 10, False, id="runaway"),
        pytest.param([("PREEMPTED", "PREEMPTED")] + [(None, None)] * 10, False, id="forgotten"),
        pytest.param([("NODE_FAIL", "NODE_FAIL")] * 2, True, id="never requeued"),
    ],
)
def test_a_job_that_will_not_come_back_fails(fate, checks, requeue):
    assert fate("sacct", checks, requeue) == ("failed", len(checks))


@pytest.mark.parametrize(
    "checks",
    [
        pytest.param([("PENDING",) * 2, ("RUNNING",) * 2, ("SUSPENDED",) * 2] * 4, id="alive"),
        pytest.param([("PREEMPTED",) * 2, ("REQUEUED", "PENDING")] * 6, id="requeued"),
        pytest.param([(None, "RUNNING")] * 12, id="accounting lags"),
        pytest.param([(FAILS, "RUNNING")] * 12, id="accounting is down"),
        pytest.param([("RUNNING", FAILS)] * 12, id="the controller is down"),
        pytest.param([(None, FAILS)] * 6 + [("RUNNING", FAILS)] * 6, id="late in the accounts"),
        pytest.param([(None, None)] * 6 + [("RUNNING", None)] * 6, id="late, and hidden"),
        pytest.param([("RUNNING",) * 2] * 6 + [(FAILS, None)] * 6, id="done while accounts fail"),
        pytest.param([("PENDING", "PENDING QOSMaxJobsPerUserLimit")] * 12, id="behind our own"),
        pytest.param([("PENDING", "PENDING JobHeldUser")] * 12, id="held on purpose"),
        pytest.param([(FAILS, FAILS)] * 12, id="both are down"),
        pytest.param([("RUNNING", None)] * 12, id="squeue hides jobs"),
    ],
)
def test_a_live_job_is_left_alone(fate, commands, checks):
    assert fate("sacct", [*checks, ("COMPLETED", "COMPLETING")]) == ("done", 13)
    assert (commands / "scancel.txt").read_text() == ""


def test_a_check_before_the_executor_is_set_up_does_not_end_the_checks(fate):
    executor = SimpleNamespace(workflow=MagicMock(), logger=MagicMock())
    checking = plugin.Executor.check_active_jobs(executor, [])
    with pytest.raises(StopIteration, match="no job"):
        anext(checking, "no job").send(None)


def test_a_job_that_fails_after_completing_keeps_its_own_state(fate, commands):
    assert fate("squeue", [(None, "COMPLETING")] * 3 + [(None, "TIMEOUT")]) == ("failed", 4)
    assert (commands / "scancel.txt").read_text() == ""


# The first job meets the fate in FIRST, and later ones run at once.
SBATCH = """
import pathlib, subprocess, sys
folder = pathlib.Path(__file__).parent
is_first = not (folder / "sent").exists()
(folder / "sent").touch()
listed = FIRST
if not is_first:
    command = next(word for word in sys.argv if word.startswith("--wrap="))[len("--wrap="):]
    command = command.replace("slurm-jobstep", "local")
    done = subprocess.run(command, shell=True, capture_output=True)
    listed = "2|FAILED" if done.returncode else "2|COMPLETED"
(folder / (COMMAND + ".txt")).write_text(listed)
print(1 if is_first else 2)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("command", "first"), [("sacct", "1|CANCELLED by 1000"), ("squeue", "")])
def test_a_run_sends_a_cancelled_or_forgotten_job_again(commands, tmp_path, command, first):
    names = f"COMMAND, FIRST = {command!r}, {first!r}"
    (commands / "sbatch").write_text(f"#!{sys.executable}\n{names}{SBATCH}")
    (commands / "sbatch").chmod(0o755)
    (commands / "scontrol").write_text("#!/bin/sh\necho 'MinJobAge = 300 sec'\n")
    flags = (
        f"--profile={ROOT / 'profiles/slurm'}",
        *("--default-resources", "slurm_partition=short", "--slurm-no-account"),
        *(f"--slurm-status-command={command}", "--slurm-init-seconds-before-status-checks=1"),
        "--seconds-between-status-checks=1",
    )

    said = Run(tmp_path / "run", TINY, flags=flags).finish("results/tiny/data/planted.npz")

    assert "SLURM status is: 'CANCELLED'" in said and "Trying to restart" in said
    assert (commands / f"{command}.txt").read_text() == "2|COMPLETED"
