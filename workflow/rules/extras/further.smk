# What is measured beside the main chain, on its retrainings.


rule check_sharing:
    """Whether sharing a retraining gives the outcomes of retraining alone."""
    input:
        if_stale("check_sharing/{dataset}/{study}"),
        settings=FOR_SCORING,
        ratings=RATINGS,
        trained=PLAN.trained,
        tuned=rules.tune.output.options,
        retrained=PLAN.retrained("tuning", "scored", "alone"),
    output:
        tables=[f"{STUDY}/sharing.csv"],
    log:
        f"{LOGS}/check_sharing/{{dataset}}/{{study}}.log",
    resources:
        **REQUESTS.resources(WORK.tune),
    script:
        "../../scripts/check_sharing.py"


rule grid:
    """Contra+ at every cell of its grid, on the scored users: what tuning could have found."""
    input:
        if_stale("grid/{dataset}/{study}"),
        settings=FOR_SCORING,
        ratings=RATINGS,
        trained=PLAN.trained,
        retrained=PLAN.retrained("scored"),
    output:
        tables=[f"{STUDY}/grid.csv", f"{STUDY}/mlp_sensitivity.csv"],
    log:
        f"{LOGS}/grid/{{dataset}}/{{study}}.log",
    resources:
        **REQUESTS.resources(WORK.explain),
    script:
        "../../scripts/grid.py"


rule analyse_further:
    """M_contra's ceiling, datamodeling scores, transfer to another seed, smallest explanations."""
    input:
        if_stale("analyse_further/{dataset}/{study}"),
        settings=FOR_EXPLAINING,
        ratings=RATINGS,
        trained=PLAN.trained,
        tuned=rules.tune.output.options,
        explained=rules.explain.output.explanations,
        retrained=PLAN.retrained("scored"),
        counterfactuals=PLAN.retrained_explained,
    output:
        tables=[f"{STUDY}/{table}.csv" for table in FURTHER_TABLES],
    log:
        f"{LOGS}/analyse_further/{{dataset}}/{{study}}.log",
    threads: REQUESTS.threads(WORK.further)
    resources:
        **REQUESTS.resources(WORK.further),
    script:
        "../../scripts/analyse_further.py"
