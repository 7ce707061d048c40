# Each step's settings, the cost of a run, and what happens as it starts and ends.

from runtime.events import Events

EVENTS = Events(workflow, PLAN)


rule settings:
    """Writes a step's settings, if a change of the config or the code has altered them."""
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
        **BRIEF,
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
        **BRIEF,
    script:
        "../../scripts/cost.py"


onstart:
    EVENTS.started()


onsuccess:
    EVENTS.succeeded()


onerror:
    EVENTS.failed()
