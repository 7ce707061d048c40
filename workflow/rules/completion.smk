from planning.completion import completion_parts, method_settings, shift_settings, tensor_source

COMPLETION = config["completion"]
METHOD_SETTINGS = method_settings(COMPLETION)
PARTS = f"{RUN}/completion/{{dataset}}"
# The comparison's SVD is loaded by name, so the digests must be told of it.
SVD_CODE = "contrashift.models.svd.model"


rule completion_errors:
    """Figures 1 to 6: every repeat of one training fraction."""
    input:
        ratings=RATINGS,
    output:
        splits=f"{PARTS}/completion_splits-{{fraction}}.csv",
    log:
        f"{LOGS}/completion_errors/{{dataset}}/{{fraction}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=code_digest("completion_errors", SVD_CODE),
        methods=METHOD_SETTINGS,
        repeats=COMPLETION["repeats"],
    script:
        "../scripts/completion_errors.py"


rule completion_checks:
    """Table 1, the theorems, and how personal each method's lists are."""
    input:
        ratings=RATINGS,
    output:
        description=f"{PARTS}/completion_datasets.csv",
        theorems=f"{PARTS}/theorems.csv",
        lists=f"{PARTS}/completion_lists.csv",
    log:
        f"{LOGS}/completion_checks/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=code_digest("completion_checks", SVD_CODE),
        methods=METHOD_SETTINGS,
    script:
        "../scripts/completion_checks.py"


rule completion_shift:
    """Figure 7, its control and its mirror."""
    input:
        ratings=RATINGS,
    output:
        users=f"{PARTS}/shift_users.csv",
        changes=f"{PARTS}/shift_changes.csv",
    log:
        f"{LOGS}/completion_shift/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=code_digest("completion_shift", SVD_CODE),
        methods=METHOD_SETTINGS,
        shift=lambda w: shift_settings(COMPLETION, w.dataset),
    script:
        "../scripts/completion_shift.py"


rule completion_three_way:
    """Errors and theorems on a user × item × context tensor. These take seconds."""
    input:
        source=lambda w: tensor_source(config, w.dataset),
    output:
        errors=f"{PARTS}/completion_tensors.csv",
        theorems=f"{PARTS}/theorems-tensor.csv",
    log:
        f"{LOGS}/completion_three_way/{{dataset}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=code_digest("completion_three_way", SVD_CODE),
        methods=METHOD_SETTINGS,
        fraction=COMPLETION["tensors"]["fraction"],
        repeats=COMPLETION["repeats"],
    script:
        "../scripts/completion_three_way.py"


rule completion_tables:
    input:
        parts=completion_parts(COMPLETION, f"{RUN}/completion"),
    output:
        tables=OUT.completion.tables,
    log:
        f"{LOGS}/completion_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    params:
        code=code_digest("completion_tables"),
    script:
        "../scripts/completion_tables.py"
