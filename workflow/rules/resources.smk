# Included after every rule that runs a command, since it gives each of them its resources.

from planning.cost import offer_plan
from planning.resources import assign_resources
from planning.sizes import Sizes
from planning.work import Estimator


rule cost:
    """Target: print the models, core-hours and disk that the default target still needs."""
    log:
        f"{RUN}/logs/cost.log",
    conda:
        ENVIRONMENT
    params:
        snakefile=workflow.main_snakefile,
        config=lambda wildcards: json.dumps(config),
    shell:
        "python -m scripts.cost --snakefile {params.snakefile:q} --config {params.config:q}"
        " | tee {log:q}"


ESTIMATOR = Estimator(config, LAYOUT, Sizes(config, rules.preprocess.output.record, MLP_CHOICE))
assign_resources(workflow, ESTIMATOR)
offer_plan(workflow, ESTIMATOR)
