"""Results that a cluster job finished after its Snakemake was killed."""

from pathlib import Path
from typing import Any


def adopt_orphans(workflow: Any) -> None:
    """Note the present settings and code for each result that this run keeps but has no note of.

    Only the main process takes such notes, and without one no later change would redo the result.
    """
    dag = workflow.dag
    for job in dag.jobs:
        is_kept = not dag.needrun(job) and dag.reason(job).no_metadata
        if is_kept and all(Path(file).exists() for file in job.output):
            workflow.async_run(workflow.persistence.finished(job))
