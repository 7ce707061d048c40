# Contra+: train → check → sample → retrain → tune → explain → retrain_explained → score.
# planning/freshness.py says what the receipts are for, and when a step runs again.

TRAINED = f"{RECEIPTS}/train/{{dataset}}/{{model}}.json"
RETRAINED = f"{RECEIPTS}/retrain/{{dataset}}/{{model}}/{{series}}/{{shard}}.json"
RETRAINED_EXPLAINED = (
    f"{RECEIPTS}/retrain_explained/{{dataset}}/{{study}}/{{part}}-of-{{parts}}.json"
)


rule train:
    """The base model, whose recommendations are explained."""
    input:
        if_stale("train/{dataset}/{model}"),
        settings=f"{SETTINGS}/train/{{dataset}}/{{model}}.json",
        ratings=RATINGS,
        choice=PLAN.choice,
    output:
        receipt=TRAINED,
    log:
        f"{LOGS}/train/{{dataset}}/{{model}}.log",
    resources:
        **REQUESTS.resources(WORK.train),
    params:
        folder=MODEL,
    script:
        "../scripts/train.py"


rule check:
    """Stops a study whose methods cannot run, or whose model's training is mostly noise."""
    input:
        if_stale("check/{dataset}/{model}"),
        settings=f"{SETTINGS}/check/{{dataset}}/{{model}}.json",
        ratings=RATINGS,
        trained=TRAINED,
    output:
        receipt=f"{RECEIPTS}/check/{{dataset}}/{{model}}.json",
    log:
        f"{LOGS}/check/{{dataset}}/{{model}}.log",
    resources:
        **REQUESTS.resources(WORK.check),
    params:
        folder=MODEL,
    script:
        "../scripts/check.py"


rule sample:
    """The ratings to remove in each retraining of a shard: random subsets, or the controls."""
    input:
        if_stale("sample/{dataset}/{model}/{series}/{shard}"),
        settings=f"{SETTINGS}/sample/{{dataset}}/{{model}}.json",
        ratings=RATINGS,
    output:
        removals=f"{MODEL}/removals/{{series}}/{{shard}}.npz",
    log:
        f"{LOGS}/sample/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    # A data set with too few users should stop the run before any retraining.
    priority: 10
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/sample.py"


rule retrain:
    """One model from scratch for each removal of a shard. Nearly all of a run's time is here."""
    input:
        if_stale("retrain/{dataset}/{model}/{series}/{shard}"),
        after_check(RETRAINED),
        ratings=RATINGS,
        trained=TRAINED,
        removals=rules.sample.output.removals,
    output:
        receipt=RETRAINED,
    log:
        f"{LOGS}/retrain/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    threads: REQUESTS.threads(WORK.retrain)
    resources:
        **REQUESTS.resources(WORK.retrain),
    params:
        folder=lambda wildcards: MODEL.format(**wildcards),
    script:
        "../scripts/retrain.py"


rule tune:
    """Every method's options, chosen on the tuning users' retrainings alone."""
    input:
        if_stale("tune/{dataset}/{study}"),
        settings=FOR_EXPLAINING,
        ratings=RATINGS,
        trained=PLAN.trained,
        retrained=PLAN.retrained("tuning"),
    output:
        options=f"{STUDY}/tuned.json",
        tables=[f"{STUDY}/tuning.csv", f"{STUDY}/skipped.csv"],
    log:
        f"{LOGS}/tune/{{dataset}}/{{study}}.log",
    resources:
        **REQUESTS.resources(WORK.tune),
    script:
        "../scripts/tune.py"


rule explain:
    """The scored users' explanations. None of their subsets or outcomes is an input."""
    input:
        if_stale("explain/{dataset}/{study}"),
        settings=FOR_EXPLAINING,
        ratings=RATINGS,
        trained=PLAN.trained,
        tuned=rules.tune.output.options,
    output:
        explanations=f"{STUDY}/explanations.npz",
    log:
        f"{LOGS}/explain/{{dataset}}/{{study}}.log",
    resources:
        **REQUESTS.resources(WORK.explain),
    script:
        "../scripts/explain.py"


rule retrain_explained:
    """One model from scratch without each explanation, for the counterfactual metric."""
    input:
        if_stale("retrain_explained/{dataset}/{study}/{part}-of-{parts}"),
        settings=FOR_EXPLAINING,
        ratings=RATINGS,
        trained=PLAN.trained,
        explained=rules.explain.output.explanations,
    output:
        receipt=RETRAINED_EXPLAINED,
    log:
        f"{LOGS}/retrain_explained/{{dataset}}/{{study}}/{{part}}-of-{{parts}}.log",
    threads: REQUESTS.threads(WORK.retrain_explained)
    resources:
        **REQUESTS.resources(WORK.retrain_explained),
    script:
        "../scripts/retrain_explained.py"


rule score:
    """M_contra and the counterfactual metric, with intervals, paired tests and the controls."""
    input:
        if_stale("score/{dataset}/{study}"),
        settings=FOR_SCORING,
        ratings=RATINGS,
        explained=rules.explain.output.explanations,
        retrained=PLAN.retrained("scored", "controls"),
        counterfactuals=PLAN.retrained_explained,
    output:
        tables=[f"{STUDY}/{table}.csv" for table in SCORE_TABLES],
    log:
        f"{LOGS}/score/{{dataset}}/{{study}}.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/score.py"


rule replicates:
    """Every replicate's values in one table. As a target, it finishes one experiment."""
    input:
        if_stale("replicates/{dataset}/{study}"),
        settings=f"{SETTINGS}/replicates/{{dataset}}/{{study}}.json",
        parts=PLAN.replicated,
        done_once=PLAN.done_once,
    output:
        table=f"{STUDY}/replicates.csv",
    log:
        f"{LOGS}/replicates/{{dataset}}/{{study}}.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/replicates.py"
