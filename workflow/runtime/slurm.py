"""Keeps a SLURM run from waiting for a job that will never finish.

Snakemake's plugin takes every state that it does not know for running, such as `CANCELLED by 1000`,
and so a job that SLURM has forgotten. If a query fails, it drops its jobs and never ends.
"""

import functools
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

_ALIVE = {"PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED"}
# A job passes through these on its way to another state, but can be stuck in them.
_PASSING = {"COMPLETING", "STAGE_OUT", "SIGNALING", "RESIZING", "REQUEUED", "REQUEUE_FED"}
# The reasons for pending that no amount of waiting ends. By default SLURM accepts a job that asks
# for more than its partition allows, and leaves it in the queue.
_CANNOT_START = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|Max\w*Per(Job|Node|Limit)|DependencyNeverSatisfied"
    r"|BadConstraints|Invalid(Account|QOS)|NotAllowed|requeued.held|MaxRequeue"
)
# Our name for the state of such a job.
_BLOCKED = "UNABLE_TO_START"
# How many checks a job that is not alive gets in one state. One that SLURM requeues may look
# preempted for a moment. The plugin waits 40 to 180 seconds between checks.
_CHECKS_IF_PASSING, _CHECKS_OTHERWISE = 10, 2


def watch_slurm_jobs() -> None:
    """Make the plugin take its jobs' states from `JobStates`."""
    plugin: Any = sys.modules.get("snakemake_executor_plugin_slurm")
    if plugin is None:
        return
    check, states = plugin.Executor.check_active_jobs, JobStates(plugin.query_job_status)

    def check_active_jobs(executor: Any, jobs: Sequence[Any]) -> Any:
        # The first check can come while the executor is being set up, so none of it is read here.
        ids = [job.external_jobid for job in jobs]
        plugin.query_job_status = functools.partial(states.check, executor, ids)
        return check(executor, jobs)

    plugin.Executor.check_active_jobs = check_active_jobs


class JobStates:
    """Each job's state, in which a job that is neither waiting nor running soon has failed."""

    def __init__(self, query: Callable[..., Any]) -> None:
        self._query = query
        # For each job, the checks at which it had each state since it was last seen alive.
        self._doubts = defaultdict[str, Counter[str]](Counter)
        self._queue_shows_our_jobs = False
        # Any other reason for pending is told, once.
        self._known_reasons = {"", "None", "Priority", "Resources", "BeginTime"}

    async def check(
        self, executor: Any, jobs: Sequence[str], command: str, logger: Any
    ) -> tuple[dict[str, str], float]:
        """The states, and the seconds that asking took. `command` is the plugin's own query."""
        started, run = time.monotonic(), executor.run_uuid
        clusters = sorted(executor._submitted_job_clusters)
        where = f"--clusters={','.join(clusters)}" if clusters else ""
        listing = f"squeue --all --array --states=all --noheader --name {run} {where}"
        # Accounting can lag behind the queue, or keep a lost job as running, so both are asked.
        has_accounts = command.startswith("sacct")
        accounted = await self._states(command, logger) if has_accounts else None
        queued = await self._states(f"{listing} '--format=%i|%T %r'", logger)
        if accounted is None and queued is None:
            logger.warning("SLURM does not answer about the run's jobs. It will be asked again.")
            return {}, time.monotonic() - started
        self._queue_shows_our_jobs |= bool(queued)
        states = {}
        for job in jobs:
            state = states[job] = self._state(job, accounted or {}, queued)
            # A job that is not listed may just be late in the accounts, and one that was sent to
            # several partitions may be blocked in only one.
            is_late = has_accounts and state == "NOT_LISTED"
            may_pass = state in _ALIVE | _PASSING or is_late or state == _BLOCKED
            if self._doubts[job][state] >= (_CHECKS_IF_PASSING if may_pass else _CHECKS_OTHERWISE):
                logger.warning(f"SLURM job {job} is stuck or lost ({state}), and counts as failed.")
                # It must not come back to life beside its retry.
                await self._query(f"scancel {where} {job}", logger)
                states[job] = "CANCELLED"
        return states, time.monotonic() - started

    def _state(self, job: str, accounted: dict[str, str], queued: dict[str, str] | None) -> str:
        """The job's state, which is also counted in `_doubts`."""
        # sacct may list a task of an array only under the array's id.
        on_record = accounted.get(job) or accounted.get(job.partition("_")[0])
        in_queue = (queued or {}).get(job)
        state = in_queue or on_record or "NOT_LISTED"
        if in_queue in _PASSING and on_record == "COMPLETED":
            state = on_record
        has_left = queued is not None and self._queue_shows_our_jobs and not in_queue
        if state in _ALIVE and not has_left:
            self._doubts[job].clear()
        else:
            self._doubts[job][state] += 1
        return state

    async def _states(self, command: str, logger: Any) -> dict[str, str] | None:
        """None if the command fails. `CANCELLED by 1000` and `CANCELLED+` become `CANCELLED`."""
        listed, _ = await self._query(command, logger)
        if listed is None:
            return None
        states = {}
        for job, text in listed.items():
            state, _, reason = text.partition(" ")
            is_blocked = state == "PENDING" and _CANNOT_START.search(reason)
            states[job] = _BLOCKED if is_blocked else state.rstrip("+")
            if state == "PENDING" and reason not in self._known_reasons:
                self._known_reasons.add(reason)
                logger.warning(f"SLURM job {job} cannot start now: {reason}. See docs/cluster.md.")
        return states
