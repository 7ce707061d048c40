from planning.hardware import free_megabytes
from planning.locks import RunMark, clear_stale_lock
from planning.orphans import adopt_orphans
from planning.record import record_start

if workflow.is_main_process:
    RUN_MARK = RunMark()
    clear_stale_lock(RUN_MARK, Path(RUN))


onstart:
    adopt_orphans(workflow)
    record_start(workflow, Path(RUN))
    if not workflow.local_exec:
        RUN_MARK.note_cluster(workflow.workdir_init)


# A step that fills the disk cannot say so in its log.
onerror:
    if free_megabytes(Path(RUN)) < 50:
        print("The disk is full. Make room, and give the same command again.", file=sys.stderr)
