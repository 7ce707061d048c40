from planning.settings import benchmark_datasets, benchmark_settings

BENCHMARKS = benchmark_settings(config)


rule time_against_peers:
    """It takes every core so that it runs alone, and times one core against one core."""
    input:
        if_stale("time_against_peers/{task}"),
        settings=f"{SETTINGS}/benchmarks.json",
        prepared=lambda w: expand(RATINGS, dataset=benchmark_datasets(BENCHMARKS[w.task])),
    output:
        table=f"{RUN}/benchmarks/{{task}}/benchmarks.csv",
    log:
        f"{LOGS}/time_against_peers/{{task}}.log",
    # Snakemake cuts this to --cores. `workflow.cores` would break --report.
    threads: 1024
    resources:
        **REQUESTS.resources(WORK.benchmark),
    script:
        "../../scripts/time_against_peers.py"


BENCHMARK_PARTS = expand(rules.time_against_peers.output.table, task=BENCHMARKS)
