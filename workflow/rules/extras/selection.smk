# Chooses a model's size, learning rate and epochs on a validation split, if its family asks for it.

VALIDATED = f"{RECEIPTS}/validate/{{dataset}}/{{model}}/{{factors}}_{{learning_rate}}.json"


rule validate:
    """One cell of the grid, on the CPU whatever the device."""
    input:
        if_stale("validate/{dataset}/{model}/{factors}_{learning_rate}"),
        settings=f"{SETTINGS}/validate/{{dataset}}/{{model}}.json",
        ratings=RATINGS,
    output:
        receipt=VALIDATED,
    log:
        f"{LOGS}/validate/{{dataset}}/{{model}}/{{factors}}_{{learning_rate}}.log",
    resources:
        **REQUESTS.resources(WORK.validate),
    params:
        curve=f"{MODEL}-grid/{{factors}}_{{learning_rate}}.json",
    script:
        "../../scripts/validate.py"


rule choose:
    input:
        if_stale("choose/{dataset}/{model}"),
        settings=f"{SETTINGS}/choose/{{dataset}}/{{model}}.json",
        validated=PLAN.validated(eligible=True),
    output:
        choice=f"{MODEL}-choice.json",
    log:
        f"{LOGS}/choose/{{dataset}}/{{model}}.log",
    localrule: True
    resources:
        **BRIEF,
    params:
        grid=f"{MODEL}-grid",
    script:
        "../../scripts/choose.py"


rule selection_table:
    """The whole grid, with the cell that was chosen."""
    input:
        if_stale("selection_table/{dataset}/{model}"),
        settings=f"{SETTINGS}/choose/{{dataset}}/{{model}}.json",
        validated=PLAN.validated(eligible=False),
    output:
        table=f"{MODEL}-grid/mlp_selection.csv",
    log:
        f"{LOGS}/selection_table/{{dataset}}/{{model}}.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../../scripts/selection_table.py"
