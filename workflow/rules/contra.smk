# The Contra+ experiment: train → sample → retrain → tune → explain → retrain_explained → score.
# A script's `main` gets these inputs, outputs and parameters by name. `design` is the study, in full.
# `code` is a digest of the step's code: an edit reruns the step, and a `touch` does not.


rule train:
    """The base model, whose recommendations are explained."""
    input:
        ratings=RATINGS,
        choice=PLAN.choice,
    output:
        saved=f"{MODEL}/model.npz",
    log:
        f"{LOGS}/train/{{dataset}}/{{model}}.log",
    conda:
        ENVIRONMENT
    resources:
        **TRAINING.resources,
    params:
        code=PLAN.code("train", "model"),
        name=lambda w: PLAN.study(w).model,
        settings=PLAN.json_of("settings"),
    script:
        "../scripts/train.py"


rule sample:
    """What each retraining of a shard will lack: random subsets of a history, or the controls."""
    input:
        ratings=RATINGS,
    output:
        removals=f"{MODEL}/removals/{{series}}/{{shard}}.npz",
    log:
        f"{LOGS}/sample/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    # A data set with too few users should stop the run before any retraining.
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=code_digest("sample"),
        min_ratings=config["protocol"]["min_ratings"],
        removed_fraction=config["protocol"]["removed_fraction"],
    script:
        "../scripts/sample.py"


rule retrain:
    """One model from scratch for each removal of a shard. Nearly all of a run's time is here."""
    input:
        ratings=RATINGS,
        model=rules.train.output.saved,
        removals=rules.sample.output.removals,
    output:
        outcomes=f"{MODEL}/outcomes/{{series}}/{{shard}}.npz",
    log:
        f"{LOGS}/retrain/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: RETRAINING.threads
    resources:
        **RETRAINING.resources,
    params:
        code=PLAN.code("retrain", "model"),
    script:
        "../scripts/retrain.py"


rule tune:
    """Every method's options, chosen on the tuning users' retrainings alone."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        tuning=PLAN.shards("tuning"),
    output:
        options=f"{STUDY}/tuned.json",
        tables=[f"{STUDY}/tuning.csv", f"{STUDY}/skipped.csv"],
    log:
        f"{LOGS}/tune/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=PLAN.code("tune", "probe"),
        design=PLAN.design,
    script:
        "../scripts/tune.py"


rule explain:
    """The scored users' explanations. None of their subsets or outcomes is an input."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        tuned=rules.tune.output.options,
    output:
        explanations=f"{STUDY}/explanations.npz",
    log:
        f"{LOGS}/explain/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=PLAN.code("explain", "probe"),
        design=PLAN.design,
    script:
        "../scripts/explain.py"


rule retrain_explained:
    """One model from scratch without each explanation, for the counterfactual metric."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        explained=rules.explain.output.explanations,
    output:
        outcomes=f"{STUDY}/outcomes/{{part}}-of-{{parts}}.npz",
    log:
        f"{LOGS}/retrain_explained/{{dataset}}/{{study}}/{{part}}-of-{{parts}}.log",
    conda:
        ENVIRONMENT
    threads: RETRAINING_EXPLAINED.threads
    resources:
        **RETRAINING_EXPLAINED.resources,
    params:
        code=PLAN.code("retrain_explained", "model"),
        design=PLAN.design,
    script:
        "../scripts/retrain_explained.py"


rule score:
    """M_contra and the counterfactual metric, with intervals, paired tests and the controls."""
    input:
        ratings=RATINGS,
        model=PLAN.model,
        explained=rules.explain.output.explanations,
        scored=PLAN.shards("scored"),
        controls=PLAN.shards("controls"),
        counterfactuals=PLAN.counterfactuals,
    output:
        tables=[f"{STUDY}/{table}.csv" for table in SCORE_TABLES],
    log:
        f"{LOGS}/score/{{dataset}}/{{study}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=code_digest("score"),
        design=PLAN.whole_design,
        protocol=PLAN.json_of("protocol"),
    script:
        "../scripts/score.py"
