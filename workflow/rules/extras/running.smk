# What each step is asked for, what the run will cost, and what happens as a run starts and ends.

from runtime import events

RUN_MARK = events.planned(workflow, PLAN)


rule settings:
    """Runs only if the config or the code now asks a step for something else."""
    input:
        rerun_if_settings_changed,
    output:
        written=f"{SETTINGS}/{{step}}.json",
    log:
        f"{LOGS}/settings/{{step}}.log",
    priority: 20
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        settings=settings_of,
    script:
        "../../scripts/write_settings.py"


rule cost:
    """Target: print the models, core-hours and disk that the default target still needs."""
    log:
        f"{LOGS}/cost.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    script:
        "../../scripts/cost.py"


onstart:
    events.started(workflow, PLAN, RUN_MARK)


onsuccess:
    events.succeeded(workflow, PLAN)


onerror:
    events.failed(PLAN)
