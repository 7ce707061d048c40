rule sample:
    """What each retraining of a shard will lack: random subsets of a history, or the controls."""
    input:
        ratings=RATINGS,
    output:
        removals=f"{MODEL}/removals/{{series}}/{{shard}}.npz",
    log:
        f"{RUN}/logs/sample/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_digest("sample"),
        min_ratings=config["protocol"]["min_ratings"],
        removed_fraction=config["protocol"]["removed_fraction"],
    shell:
        "python -m scripts.sample --ratings {input.ratings:q} --dataset {wildcards.dataset}"
        " --series {wildcards.series} --shard {wildcards.shard}"
        " --min-ratings {params.min_ratings} --removed-fraction {params.removed_fraction}"
        " --removals {output.removals:q} &> {log:q}"


rule retrain:
    """One model from scratch for each removal of a shard. Nearly all of a run's time is here."""
    input:
        ratings=RATINGS,
        model=rules.train.output.model,
        removals=rules.sample.output.removals,
    output:
        outcomes=f"{MODEL}/outcomes/{{series}}/{{shard}}.npz",
    log:
        f"{RUN}/logs/retrain/{{dataset}}/{{model}}/{{series}}/{{shard}}.log",
    benchmark:
        f"{RUN}/usage/retrain/{{dataset}}/{{model}}/{{series}}/{{shard}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("retrain", model_of(w).module("model")),
    shell:
        "python -m scripts.retrain --ratings {input.ratings:q} --model {input.model:q}"
        " --removals {input.removals:q} --outcomes {output.outcomes:q} --threads {threads}"
        " &> {log:q}"


rule retrainings:
    """Target: every experiment's subsets and controls, retrained but not yet explained or scored."""
    input:
        [SHARDS.files(s, part) for s in EXPERIMENTS for part in ("tuning", "scored", "controls")],
