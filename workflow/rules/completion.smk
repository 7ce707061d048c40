from planning.completion import completion_parts, tensor_source

COMPLETION = config["completion"]
PARTS = f"{RUN}/completion/{{dataset}}"


rule completion_errors:
    """Figures 1 to 6: every repeat of one training fraction."""
    input:
        if_stale("completion_errors/{dataset}/{fraction}"),
        settings=f"{SETTINGS}/completion.json",
        ratings=RATINGS,
    output:
        splits=f"{PARTS}/completion_splits-{{fraction}}.csv",
    log:
        f"{LOGS}/completion_errors/{{dataset}}/{{fraction}}.log",
    resources:
        **REQUESTS.resources(WORK.completion),
    script:
        "../scripts/completion_errors.py"


rule completion_checks:
    """Table 1, the theorems, and how personal each method's lists are."""
    input:
        if_stale("completion_checks/{dataset}"),
        settings=f"{SETTINGS}/completion.json",
        ratings=RATINGS,
    output:
        description=f"{PARTS}/completion_datasets.csv",
        theorems=f"{PARTS}/theorems.csv",
        lists=f"{PARTS}/completion_lists.csv",
    log:
        f"{LOGS}/completion_checks/{{dataset}}.log",
    resources:
        **REQUESTS.resources(WORK.completion),
    script:
        "../scripts/completion_checks.py"


rule completion_shift:
    """Figure 7, its control and its mirror."""
    input:
        if_stale("completion_shift/{dataset}"),
        settings=f"{SETTINGS}/completion.json",
        ratings=RATINGS,
    output:
        users=f"{PARTS}/shift_users.csv",
        changes=f"{PARTS}/shift_changes.csv",
    log:
        f"{LOGS}/completion_shift/{{dataset}}.log",
    resources:
        **REQUESTS.resources(WORK.shift),
    script:
        "../scripts/completion_shift.py"


rule completion_three_way:
    """Errors and theorems on a user × item × context tensor. These take seconds."""
    input:
        if_stale("completion_three_way/{dataset}"),
        settings=f"{SETTINGS}/completion.json",
        source=lambda w: ancient(tensor_source(config, w.dataset)),
    output:
        errors=f"{PARTS}/completion_tensors.csv",
        theorems=f"{PARTS}/theorems-tensor.csv",
    log:
        f"{LOGS}/completion_three_way/{{dataset}}.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/completion_three_way.py"


rule completion_tables:
    input:
        if_stale("completion_tables"),
        settings=f"{SETTINGS}/completion_tables.json",
        parts=completion_parts(COMPLETION, f"{RUN}/completion"),
    output:
        tables=OUT.completion.tables,
    log:
        f"{LOGS}/completion_tables.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/completion_tables.py"
