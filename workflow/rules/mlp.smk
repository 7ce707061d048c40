from planning.mlp import eligible_cells, grid_cells, mlp_datasets, resolve_device

MLP_CHOICE = f"{RUN}/models/{{dataset}}/mlp-choice.json"
MLP_CURVES = f"{RUN}/models/{{dataset}}/mlp-grid"
MLP_TABLES = [f"{TABLES}/mlp_selection.csv"] if mlp_datasets(config) else []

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
