from planning.completion import (
    check_completion,
    completion_figures,
    completion_parts,
    completion_tables,
    method_settings,
    shift_settings,
    tensor_source,
)

COMPLETION = config["completion"]
with config_errors():
    check_completion(config)

COMPLETION_TABLES = completion_tables(COMPLETION, TABLES)
COMPLETION_FIGURES = completion_figures(COMPLETION, FIGURES)
COMPLETION_PARTS = f"{RUN}/completion/{{dataset}}"
# The comparison's SVD is loaded by name, so the digests must be told of it.
COMPLETION_SVD = "contrashift.models.svd.model"


rule completion:
    """The shift-consistent completion paper: its theorems, Table 1 and Figures 1 to 7."""
    input:
        COMPLETION_TABLES,
        COMPLETION_FIGURES,


rule completion_errors:
    """Figures 1 to 6: every repeat of one training fraction."""
    input:
        ratings=RATINGS,
    output:
        splits=f"{COMPLETION_PARTS}/completion_splits-{{fraction}}.csv",
    log:
        f"{RUN}/logs/completion_errors/{{dataset}}/{{fraction}}.log",
    benchmark:
        f"{RUN}/usage/completion_errors/{{dataset}}/{{fraction}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_errors", COMPLETION_SVD),
        methods=method_settings(COMPLETION),
        repeats=COMPLETION["repeats"],
    shell:
        "python -m scripts.completion_errors --ratings {input.ratings:q}"
        " --fraction {wildcards.fraction:q} --repeats {params.repeats} --methods {params.methods:q}"
        " --splits {output.splits:q} &> {log:q}"


rule completion_checks:
    """Table 1, the theorems, and how personal each method's lists are."""
    input:
        ratings=RATINGS,
    output:
        description=f"{COMPLETION_PARTS}/completion_datasets.csv",
        theorems=f"{COMPLETION_PARTS}/theorems.csv",
        lists=f"{COMPLETION_PARTS}/completion_lists.csv",
    log:
        f"{RUN}/logs/completion_checks/{{dataset}}.log",
    benchmark:
        f"{RUN}/usage/completion_checks/{{dataset}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_checks", COMPLETION_SVD),
        methods=method_settings(COMPLETION),
    shell:
        "python -m scripts.completion_checks --ratings {input.ratings:q}"
        " --methods {params.methods:q} --description {output.description:q}"
        " --theorems {output.theorems:q} --lists {output.lists:q} &> {log:q}"


rule completion_shift:
    """Figure 7, its control and its mirror."""
    input:
        ratings=RATINGS,
    output:
        users=f"{COMPLETION_PARTS}/shift_users.csv",
        changes=f"{COMPLETION_PARTS}/shift_changes.csv",
    log:
        f"{RUN}/logs/completion_shift/{{dataset}}.log",
    benchmark:
        f"{RUN}/usage/completion_shift/{{dataset}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_shift", COMPLETION_SVD),
        methods=method_settings(COMPLETION),
        shift=lambda wildcards: shift_settings(COMPLETION, wildcards.dataset),
    shell:
        "python -m scripts.completion_shift --ratings {input.ratings:q}"
        " --methods {params.methods:q} --shift {params.shift:q} --users {output.users:q}"
        " --changes {output.changes:q} &> {log:q}"


rule completion_three_way:
    """Errors and theorems on a user × item × context tensor."""
    input:
        source=lambda wildcards: tensor_source(config, wildcards.dataset),
    output:
        errors=f"{COMPLETION_PARTS}/completion_tensors.csv",
        theorems=f"{COMPLETION_PARTS}/theorems-tensor.csv",
    log:
        f"{RUN}/logs/completion_three_way/{{dataset}}.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_three_way", COMPLETION_SVD),
        methods=method_settings(COMPLETION),
        fraction=COMPLETION["tensors"]["fraction"],
        repeats=COMPLETION["repeats"],
    shell:
        "python -m scripts.completion_three_way --name {wildcards.dataset:q}"
        " --source {input.source:q} --fraction {params.fraction} --repeats {params.repeats}"
        " --methods {params.methods:q} --errors {output.errors:q} --theorems {output.theorems:q}"
        " &> {log:q}"


rule completion_tables:
    input:
        parts=completion_parts(COMPLETION, f"{RUN}/completion"),
    output:
        COMPLETION_TABLES,
    log:
        f"{RUN}/logs/completion_tables.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_tables"),
        tables=lambda wildcards, output: Path(output[0]).parent,
    shell:
        "python -m scripts.completion_tables --parts {input.parts:q} --tables {params.tables:q}"
        " &> {log:q}"


rule completion_figures:
    input:
        COMPLETION_TABLES,
    output:
        [report(png, category="Completion") for png in COMPLETION_FIGURES],
        [png.removesuffix(".png") + ".pdf" for png in COMPLETION_FIGURES],
    log:
        f"{RUN}/logs/completion_figures.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("completion_figures"),
        tables=lambda wildcards, input: Path(input[0]).parent,
        figures=lambda wildcards, output: Path(output[0]).parent,
    shell:
        "python -m scripts.completion_figures --tables {params.tables:q}"
        " --figures {params.figures:q} &> {log:q}"


rule completion_benchmark:
    """It takes every core so that it runs alone, and times one core against one core."""
    input:
        ratings=expand(RATINGS, dataset=COMPLETION["benchmark"]["datasets"]),
    output:
        table=f"{RUN}/benchmarks/completion.csv",
    log:
        f"{RUN}/logs/completion_benchmark.log",
    conda:
        ENVIRONMENT
    threads: EVERY_CORE
    params:
        code=code_digest("completion_benchmark"),
        synthetic=json.dumps(COMPLETION["benchmark"]["synthetic_ratings"]),
        repeats=COMPLETION["benchmark"]["repeats"],
    shell:
        "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 RAYON_NUM_THREADS=1"
        " python -m scripts.completion_benchmark --ratings {input.ratings:q}"
        " --synthetic {params.synthetic:q} --repeats {params.repeats} --table {output.table:q}"
        " &> {log:q}"
