# What it will cost, and what happens as a run starts and ends.

from runtime import events

RUN_MARK = events.planned(workflow, PLAN)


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
