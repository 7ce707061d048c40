rule tune:
    """Every method's options, chosen on the tuning users' retrainings alone."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        shards=lambda w: SHARDS.files(study_of(w), "tuning"),
    output:
        tuned=f"{STUDY}/tuned.json",
        table=f"{STUDY}/tuning.csv",
    log:
        f"{RUN}/logs/tune/{{dataset}}/{{study}}.log",
    benchmark:
        f"{RUN}/usage/tune/{{dataset}}/{{study}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("tune", study_of(w).module("probe")),
        subsets=lambda w: SHARDS.folder(study_of(w), "tuning"),
        label=lambda w: study_of(w).label_json,
        metric=lambda w: study_of(w).metric_json,
        grids=lambda w: study_of(w).grids_json,
        methods=METHODS,
    shell:
        "python -m scripts.tune --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --subsets {params.subsets:q} --label {params.label:q}"
        " --metric {params.metric:q} --methods {params.methods:q} --grids {params.grids:q}"
        " --tuned {output.tuned:q} --table {output.table:q} &> {log:q}"


rule explain:
    """The scored users' explanations. None of their subsets or outcomes is an input."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        tuned=rules.tune.output.tuned,
    output:
        explanations=f"{STUDY}/explanations.npz",
    log:
        f"{RUN}/logs/explain/{{dataset}}/{{study}}.log",
    benchmark:
        f"{RUN}/usage/explain/{{dataset}}/{{study}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("explain", study_of(w).module("probe")),
        methods=METHODS,
        size=max(config["sizes"]),
    shell:
        "python -m scripts.explain --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --tuned {input.tuned:q} --methods {params.methods:q}"
        " --size {params.size} --explanations {output.explanations:q} &> {log:q}"


rule retrain_explained:
    """One model from scratch without each explanation, for the counterfactual metric."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        explanations=rules.explain.output.explanations,
    output:
        outcomes=f"{STUDY}/outcomes/{{part}}-of-{{parts}}.npz",
    log:
        f"{RUN}/logs/retrain_explained/{{dataset}}/{{study}}/{{part}}-of-{{parts}}.log",
    benchmark:
        f"{RUN}/usage/retrain_explained/{{dataset}}/{{study}}/{{part}}-of-{{parts}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("retrain_explained", study_of(w).module("model")),
        sizes=json.dumps(sorted(config["sizes"])),
        fresh_seeds=lambda w: json.dumps(study_of(w).choice("fresh_seeds")),
    shell:
        "python -m scripts.retrain_explained --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --explanations {input.explanations:q} --sizes {params.sizes:q}"
        " --fresh-seeds {params.fresh_seeds} --part {wildcards.part} --parts {wildcards.parts}"
        " --outcomes {output.outcomes:q} --threads {threads} &> {log:q}"
