# Each step's settings and software, the cost of a run, and what happens as it starts and ends.

from planning.environment import conda_environment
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
    resources:
        **BRIEF,
    script:
        "../../scripts/cost.py"


# All of our steps share one environment. A workflow that imports this one keeps its own.
ENVIRONMENT = conda_environment(bool(workflow.deployment_settings.deployment_method))
for each in workflow.rules:
    if each.is_script and Path(str(each.basedir)).resolve().is_relative_to(ROOT / "workflow"):
        each.conda_env = each.conda_env or ENVIRONMENT


onstart:
    EVENTS.started()


onsuccess:
    EVENTS.succeeded()


onerror:
    EVENTS.failed()
