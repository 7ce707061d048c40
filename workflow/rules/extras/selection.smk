# Chooses a model's size, learning rate and epochs on a validation split, if its family asks for it.


rule validate:
    """One cell of the grid, on the CPU whatever the device."""
    input:
        ratings=RATINGS,
    output:
        curve=f"{MODEL}-grid/{{factors}}_{{learning_rate}}.json",
    log:
        f"{LOGS}/validate/{{dataset}}/{{model}}/{{factors}}_{{learning_rate}}.log",
    conda:
        ENVIRONMENT
    resources:
        **VALIDATING.resources,
    params:
        code=PLAN.code("validate", "selection"),
        options=PLAN.json_of("shaping_options"),
    script:
        "../../scripts/validate.py"


rule choose:
    input:
        curves=lambda w: PLAN.curve_files(PLAN.study(w)),
    output:
        choice=f"{MODEL}-choice.json",
    log:
        f"{LOGS}/choose/{{dataset}}/{{model}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=PLAN.code("choose", "selection"),
        device=lambda w: PLAN.study(w).device,
    script:
        "../../scripts/choose.py"


rule selection_table:
    """The whole grid, with the cell that was chosen."""
    input:
        curves=lambda w: PLAN.curve_files(PLAN.study(w), eligible=False),
    output:
        table=f"{MODEL}-grid/mlp_selection.csv",
    log:
        f"{LOGS}/selection_table/{{dataset}}/{{model}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=PLAN.code("selection_table", "selection"),
        eligible=lambda w: as_json(PLAN.study(w).cells()),
    script:
        "../../scripts/selection_table.py"
