SCORE_TABLES = [
    "explanations",
    "summary",
    "comparisons",
    "user_scores",
    "studies",
    "controls",
    "contingency",
    "timings",
    "diagnostics",
    "examples",
    "protocol",
]


rule score:
    """M_contra and the counterfactual metric, with intervals, paired tests and the controls."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        explanations=rules.explain.output.explanations,
        subsets=lambda w: SHARDS.files(study_of(w), "scored"),
        controls=lambda w: SHARDS.files(study_of(w), "controls"),
        counterfactuals=lambda w: expand(
            rules.retrain_explained.output.outcomes,
            part=range(1, study_of(w).explanation_parts + 1),
            parts=study_of(w).explanation_parts,
            **w,
        ),
    output:
        [f"{STUDY}/{table}.csv" for table in SCORE_TABLES],
    log:
        f"{RUN}/logs/score/{{dataset}}/{{study}}.log",
    benchmark:
        f"{RUN}/usage/score/{{dataset}}/{{study}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=code_digest("score"),
        subsets=lambda w: SHARDS.folder(study_of(w), "scored"),
        controls=lambda w: SHARDS.folder(study_of(w), "controls"),
        control_count=lambda w: study_of(w).controls,
        label=lambda w: study_of(w).label_json,
        metric=lambda w: study_of(w).metric_json,
        protocol=lambda w: study_of(w).protocol_json,
    shell:
        "python -m scripts.score --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --explanations {input.explanations:q}"
        " --subsets {params.subsets:q} --controls {params.controls:q}"
        " --control-count {params.control_count} --counterfactuals {input.counterfactuals:q}"
        " --label {params.label:q} --metric {params.metric:q} --protocol {params.protocol:q}"
        " --tables {output:q} &> {log:q}"


rule grid:
    """Contra+ at every cell of its grid, on the scored users: what tuning could have found."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=rules.draw_users.output.users,
        shards=lambda w: SHARDS.files(study_of(w), "scored"),
    output:
        table=f"{STUDY}/grid.csv",
    log:
        f"{RUN}/logs/grid/{{dataset}}/{{study}}.log",
    benchmark:
        f"{RUN}/usage/grid/{{dataset}}/{{study}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("grid", study_of(w).module("probe")),
        subsets=lambda w: SHARDS.folder(study_of(w), "scored"),
        label=lambda w: study_of(w).label_json,
        metric=lambda w: study_of(w).metric_json,
        grids=lambda w: study_of(w).grids_json,
    shell:
        "python -m scripts.grid --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --subsets {params.subsets:q} --label {params.label:q}"
        " --metric {params.metric:q} --grids {params.grids:q} --table {output.table:q}"
        " &> {log:q}"
