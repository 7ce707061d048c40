from planning.locks import RunMark, clear_stale_lock

if workflow.is_main_process:
    RUN_MARK = RunMark()
    clear_stale_lock(RUN_MARK, Path(RUN))


onstart:
    if not workflow.local_exec:
        RUN_MARK.note_cluster(workflow.workdir_init)
