# What is measured beside the main chain, on its retrainings.


rule check_sharing:
    """Whether sharing a retraining gives the outcomes of retraining alone."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        tuned=rules.tune.output.options,
        tuning=PLAN.shards("tuning"),
        scored=PLAN.shards("scored"),
        alone=PLAN.shards("alone"),
    output:
        tables=[f"{STUDY}/sharing.csv"],
    log:
        f"{LOGS}/check_sharing/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=PLAN.code("check_sharing", "probe"),
        design=PLAN.whole_design,
    script:
        "../../scripts/check_sharing.py"


rule grid:
    """Contra+ at every cell of its grid, on the scored users: what tuning could have found."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        scored=PLAN.shards("scored"),
    output:
        tables=[f"{STUDY}/grid.csv", f"{STUDY}/mlp_sensitivity.csv"],
    log:
        f"{LOGS}/grid/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=PLAN.code("grid", "probe"),
        design=PLAN.design,
        further=lambda w: as_json(PLAN.study(w).options.get("further_nudges", {})),
    script:
        "../../scripts/grid.py"


rule analyse_further:
    """M_contra's ceiling, datamodeling scores, transfer to another seed, smallest explanations."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        tuned=rules.tune.output.options,
        explained=rules.explain.output.explanations,
        scored=PLAN.shards("scored"),
        counterfactuals=PLAN.counterfactuals,
    output:
        tables=[f"{STUDY}/{table}.csv" for table in FURTHER_TABLES],
    log:
        f"{LOGS}/analyse_further/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    threads: FURTHER.threads
    resources:
        **FURTHER.resources,
    params:
        code=PLAN.code("analyse_further", "probe"),
        design=PLAN.design,
    script:
        "../../scripts/analyse_further.py"
