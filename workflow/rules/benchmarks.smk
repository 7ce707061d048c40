rule benchmark_svd:
    """Takes every core so that it runs alone."""
    input:
        ratings=RATINGS,
    output:
        table=f"{RUN}/benchmarks/svd-{{dataset}}.csv",
    log:
        f"{RUN}/logs/benchmark_svd/{{dataset}}.log",
    conda:
        ENVIRONMENT
    threads: EVERY_CORE
    params:
        code=code_digest("benchmark_svd", "contrashift.models.svd.model"),
        models=json.dumps(config["svd_benchmark"]["models"]),
        repeats=config["svd_benchmark"]["repeats"],
    shell:
        "python -m scripts.benchmark_svd --ratings {input.ratings:q} --dataset {wildcards.dataset}"
        " --models {params.models:q} --repeats {params.repeats} --threads {threads}"
        " --table {output.table:q} &> {log:q}"


use rule collect as benchmarks with:
    input:
        expand(rules.benchmark_svd.output.table, dataset=config["svd_benchmark"]["datasets"]),
        f"{RUN}/benchmarks/mlp.csv",
        f"{RUN}/benchmarks/completion.csv",
    output:
        f"{TABLES}/benchmarks.csv",
    log:
        f"{RUN}/logs/benchmarks.log",
