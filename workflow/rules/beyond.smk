BEYOND_TABLES = ["ceiling", "datamodel", "transfer", "smallest", "smallest_summary"]


rule beyond:
    """M_contra's ceiling, datamodeling scores, transfer to another seed, smallest explanations."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        tuned=rules.tune.output.tuned,
        explanations=rules.explain.output.explanations,
        subsets=rules.score.input.subsets,
        counterfactuals=rules.score.input.counterfactuals,
    output:
        [f"{STUDY}/{table}.csv" for table in BEYOND_TABLES],
    log:
        f"{RUN}/logs/beyond/{{dataset}}/{{study}}.log",
    benchmark:
        f"{RUN}/usage/beyond/{{dataset}}/{{study}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("beyond", study_of(w).module("probe")),
        subsets=lambda w: SHARDS.folder(study_of(w), "scored"),
        label=lambda w: study_of(w).label_json,
        metric=lambda w: study_of(w).metric_json,
        methods=METHODS,
    shell:
        "python -m scripts.beyond --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --tuned {input.tuned:q} --explanations {input.explanations:q}"
        " --subsets {params.subsets:q} --counterfactuals {input.counterfactuals:q}"
        " --label {params.label:q} --metric {params.metric:q} --methods {params.methods:q}"
        " --threads {threads} --tables {output:q} &> {log:q}"
