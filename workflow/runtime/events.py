"""What a run does once it is planned, as it starts, and as it ends."""

import sys
from pathlib import Path
from typing import Any

from planning.freshness import touch_now
from planning.plan import Plan
from runtime.hardware import free_megabytes, note_node
from runtime.locks import RunMark, clear_stale_lock
from runtime.preemption import retry_preempted_jobs
from runtime.record import NODES_FOLDER, write_record


def planned(workflow: Any, plan: Plan) -> RunMark | None:
    """Before Snakemake decides what to run."""
    if workflow.remote_exec:
        note_node(Path(plan.folder, NODES_FOLDER))
    if not workflow.is_main_process:
        return None
    touch_now(Path(plan.folder))
    retry_preempted_jobs()
    if workflow.output_settings.dryrun:
        return None
    mark = RunMark()
    clear_stale_lock(mark, Path(plan.folder))
    return mark


def started(workflow: Any, plan: Plan, mark: RunMark | None) -> None:
    # For publishing a study while the run goes on, or after it was cut short.
    if any(job.output for job in workflow.dag.needrun_jobs()):
        write_record(Path(plan.folder, "started.json"), plan.config, [])
    if mark and not workflow.local_exec:
        mark.note_cluster(workflow.workdir_init)


def succeeded(workflow: Any, plan: Plan) -> None:
    """A target that stops short of the record, such as `retrainings`, gets one too."""
    record, page = Path(plan.folder, "run.json"), Path(plan.folder, "report.html")
    wanted = {Path(file) for job in workflow.dag.jobs for file in job.output}
    prepared = sorted(Path(plan.folder).glob("data/[!.]*.json"))
    if prepared and record not in wanted and any(job.output for job in workflow.dag.finished_jobs):
        write_record(record, plan.config, prepared)
    if page in wanted:
        answer = page.with_name("verdicts.txt").read_text("utf-8")
        print(f"\n{answer}The report: {page}")


def failed(plan: Plan) -> None:
    """A step that fills the disk cannot say so in its log."""
    if free_megabytes(Path(plan.folder)) < 50:
        print("The disk is full. Make room, and give the same command again.", file=sys.stderr)
