from planning.mlp import eligible_cells, grid_cells, mlp_datasets, resolve_device

MLP_CHOICE = f"{RUN}/models/{{dataset}}/mlp-choice.json"
MLP_CURVES = f"{RUN}/models/{{dataset}}/mlp-grid"
MLP_TABLES = [
    f"{TABLES}/mlp_{table}.csv" for table in ("selection", "sensitivity") if mlp_datasets(config)
]
MLP_BENCHMARK = config["mlp"]["benchmark"]

with config_errors():
    MLP_ELIGIBLE = eligible_cells(config)


rule mlp_validate:
    """One cell of the grid, on the CPU whatever the device."""
    input:
        ratings=RATINGS,
    output:
        curve=f"{MLP_CURVES}/{{factors}}_{{learning_rate}}.json",
    log:
        f"{RUN}/logs/mlp_validate/{{dataset}}/{{factors}}_{{learning_rate}}.log",
    benchmark:
        f"{RUN}/usage/mlp_validate/{{dataset}}/{{factors}}_{{learning_rate}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=code_digest("mlp_validate"),
        batch_size=config["mlp"]["batch_size"],
        max_epochs=config["mlp"]["max_epochs"],
        seed=config["mlp"]["validation_seed"],
        share=config["mlp"]["validation_share"],
        patience=config["mlp"]["patience"],
    shell:
        "python -m scripts.mlp_validate --ratings {input.ratings:q} --factors {wildcards.factors:q}"
        " --learning-rate {wildcards.learning_rate:q} --batch-size {params.batch_size}"
        " --max-epochs {params.max_epochs} --seed {params.seed} --share {params.share}"
        " --patience {params.patience} --curve {output.curve:q} &> {log:q}"


rule mlp_choose:
    input:
        curves=[f"{MLP_CURVES}/{cell}.json" for cell in MLP_ELIGIBLE],
    output:
        choice=MLP_CHOICE,
    log:
        f"{RUN}/logs/mlp_choose/{{dataset}}.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("mlp_choose"),
        device=resolve_device(config),
    shell:
        "python -m scripts.mlp_choose --curves {input.curves:q} --device {params.device}"
        " --choice {output.choice:q} &> {log:q}"


rule mlp_selection_table:
    input:
        curves=expand(
            f"{MLP_CURVES}/{{cell}}.json", dataset=mlp_datasets(config), cell=grid_cells(config)
        ),
    output:
        table=f"{TABLES}/mlp_selection.csv",
    log:
        f"{RUN}/logs/mlp_selection_table.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("mlp_selection_table"),
        datasets=json.dumps(mlp_datasets(config)),
        eligible=json.dumps(MLP_ELIGIBLE),
    shell:
        "python -m scripts.mlp_selection_table --curves {input.curves:q}"
        " --datasets {params.datasets:q} --eligible {params.eligible:q} --table {output.table:q}"
        " &> {log:q}"


rule mlp_sensitivity:
    """Contra+ over k and η on the scored users, with differences paired by user."""
    input:
        ratings=RATINGS,
        model=base_model,
        users=f"{STUDY}/users.json",
        shards=lambda w: SHARDS.files(study_of(w), "scored"),
    output:
        table=f"{STUDY}/mlp_sensitivity.csv",
    log:
        f"{RUN}/logs/mlp_sensitivity/{{dataset}}/{{study}}.log",
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("mlp_sensitivity", study_of(w).module("probe")),
        subsets=lambda w: SHARDS.folder(study_of(w), "scored"),
        label=lambda w: study_of(w).label_json,
        metric=lambda w: study_of(w).metric_json,
        grids=lambda w: study_of(w).grids_json,
        further=json.dumps(config["mlp"]["further_nudges"], sort_keys=True),
    shell:
        "python -m scripts.mlp_sensitivity --ratings {input.ratings:q} --model {input.model:q}"
        " --users {input.users:q} --subsets {params.subsets:q} --label {params.label:q}"
        " --metric {params.metric:q} --grids {params.grids:q} --further {params.further:q}"
        " --table {output.table:q} &> {log:q}"


rule mlp_sensitivity_table:
    input:
        [study_file(study, "mlp_sensitivity.csv") for study in EXPERIMENTS if study.model == "mlp"],
    output:
        f"{TABLES}/mlp_sensitivity.csv",
    log:
        f"{RUN}/logs/mlp_sensitivity_table.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_digest("collect"),
    shell:
        "python -m scripts.collect --parts {input:q} --tables {output:q} &> {log:q}"


rule mlp_benchmark:
    """It takes every core so that it runs alone, and times one core against one core."""
    input:
        ratings=[RATINGS.format(**case) for case in MLP_BENCHMARK["cases"]],
    output:
        table=f"{RUN}/benchmarks/mlp.csv",
    log:
        f"{RUN}/logs/mlp_benchmark.log",
    conda:
        ENVIRONMENT
    threads: EVERY_CORE
    params:
        code=code_digest("mlp_benchmark"),
        factors=json.dumps([case["factors"] for case in MLP_BENCHMARK["cases"]]),
        epochs=MLP_BENCHMARK["epochs"],
        batch_size=config["mlp"]["batch_size"],
    shell:
        "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1"
        " python -m scripts.mlp_benchmark --ratings {input.ratings:q} --factors {params.factors:q}"
        " --epochs {params.epochs} --batch-size {params.batch_size} --table {output.table:q}"
        " &> {log:q}"
