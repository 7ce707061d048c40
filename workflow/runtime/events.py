"""What a run does once it is planned, as it starts, and as it ends."""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

from planning.environment import require_packages
from planning.freshness import touch_now
from planning.plan import Plan
from runtime.cards import limit_gpu_jobs
from runtime.locks import RunMark, clear_stale_lock
from runtime.record import note_node, write_record
from runtime.screen import BriefScreen, when_nothing_to_do
from runtime.slurm import watch_slurm_jobs


def keep_one_timer(scheduler: Any) -> None:
    """Let Snakemake's scheduler set a timer to wake itself only if none is running.

    It sets one whenever it wakes, so each finished job would add a wake-up a second for good.
    """
    set_timer, due = getattr(scheduler, "_schedule_reevalutation", None), 0.0

    def set_timer_if_none(seconds: int) -> None:
        nonlocal due
        if set_timer and time.monotonic() >= due:
            due = time.monotonic() + seconds
            set_timer(seconds)

    scheduler._schedule_reevalutation = set_timer_if_none


class Events:
    """Made while the Snakefile is read, before Snakemake decides what to run."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self._workflow, self._plan, self._folder = workflow, plan, Path(plan.folder)
        self._mark: RunMark | None = None
        self._screen: BriefScreen | None = None
        if workflow.remote_exec:
            note_node(self._folder)
        if not workflow.is_main_process:
            return
        touch_now(self._folder)
        watch_slurm_jobs()
        if note := plan.device_note:
            print(note, file=sys.stderr)
        if workflow.output_settings.dryrun:
            return
        self._mark = RunMark()
        clear_stale_lock(self._mark, self._folder)
        # As a module, this workflow leaves the screen to the one that uses it.
        if workflow.modifier.is_main_snakefile():
            self._screen = BriefScreen(workflow)
            when_nothing_to_do(self._print_answer)

    def started(self) -> None:
        workflow, jobs = self._workflow, list(self._workflow.dag.needrun_jobs())
        if not workflow.deployment_settings.deployment_method:
            require_packages(self._plan, jobs)
        # For publishing a study while the run goes on, or after it was cut short.
        if any(job.output for job in jobs):
            write_record(self._folder / "started.json", self._plan.config, [])
        keep_one_timer(workflow.scheduler)
        if workflow.local_exec:
            limit_gpu_jobs(workflow.scheduler)
        elif self._mark:
            self._mark.note_cluster(workflow.workdir_init)

    def succeeded(self) -> None:
        if self._screen:
            self._screen.close()
        record, prepared = self._folder / "run.json", sorted(self._folder.glob("data/[!.]*.json"))
        wrote_files = any(job.output for job in self._workflow.dag.finished_jobs)
        # A target that stops short of the record, such as `retrainings`, gets one too.
        if prepared and wrote_files and not self._is_wanted(record):
            write_record(record, self._plan.config, prepared)
        self._print_answer()

    def failed(self) -> None:
        if self._screen:
            self._screen.close()
        # A step that fills the disk cannot say so in its log.
        if shutil.disk_usage(self._folder if self._folder.exists() else ".").free < 50e6:
            print("The disk is full. Make room, and give the same command again.", file=sys.stderr)

    def _print_answer(self) -> None:
        if self._is_wanted(page := self._folder / "report.html"):
            print(f"\n{page.with_name('verdicts.txt').read_text('utf-8')}The report: {page}")

    def _is_wanted(self, path: Path) -> bool:
        return any(Path(file) == path for job in self._workflow.dag.jobs for file in job.output)
