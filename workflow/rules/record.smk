from planning.hardware import note_node
from planning.record import NODES_FOLDER, public_config, write_record

RUN_RECORD = f"{RUN}/run.json"

RECORDED_VARIANTS = VARIANTS if WITH_SENSITIVITY else []
RECORDED_DATASETS = {study.dataset for study in EXPERIMENTS + RECORDED_VARIANTS}
RECORDED_DATASETS |= set(config["completion"]["datasets"])

if workflow.remote_exec:
    note_node(Path(RUN, NODES_FOLDER))


rule record:
    """How the results came about. It follows them, so a new commit or date alone reruns nothing."""
    input:
        data=expand(rules.preprocess.output.record, dataset=sorted(RECORDED_DATASETS)),
        explanations=EXPLANATION_TABLES + MLP_TABLES if EXPERIMENTS else [],
        sensitivity=SENSITIVITY_TABLES if RECORDED_VARIANTS else [],
        completion=COMPLETION_TABLES,
    output:
        record=RUN_RECORD,
    log:
        f"{RUN}/logs/record.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_digest("record"),
        # Snakemake ignores changes to a parameter whose function takes `output`.
        config=lambda wildcards, output: public_config(config),
    shell:
        "python -m scripts.record --config {params.config:q} --data {input.data:q}"
        " --record {output.record:q} &> {log:q}"


# A target that stops short of the record, such as `retrainings`, gets one too.
onsuccess:
    prepared = sorted(Path(RUN, "data").glob("[!.]*.json"))
    wrote_results = any(job.output for job in workflow.dag.finished_jobs)
    if (
        prepared
        and wrote_results
        and not any(job.name == "record" for job in workflow.dag.jobs)
    ):
        write_record(Path(RUN_RECORD), json.loads(public_config(config)), prepared)
