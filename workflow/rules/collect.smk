from contrashift.report.catalogue import VARIANT_TABLES
from planning.report import if_all_exist

STUDY_TABLES = [*SCORE_TABLES, "tuning", "grid", *BEYOND_TABLES]

EXPLANATION_TABLES = [f"{TABLES}/{table}.csv" for table in STUDY_TABLES]
SENSITIVITY_TABLES = [f"{TABLES}/sensitivity_{table}.csv" for table in VARIANT_TABLES]
# Once made they are kept up to date, since stale ones would stand beside the verdicts.
WITH_SENSITIVITY = config["sensitivity"]["in_every_run"] or bool(if_all_exist(SENSITIVITY_TABLES))


rule collect:
    """Every experiment's rows in one table of each kind."""
    input:
        [study_file(study, f"{table}.csv") for table in STUDY_TABLES for study in EXPERIMENTS],
    output:
        EXPLANATION_TABLES,
    log:
        f"{RUN}/logs/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_digest("collect"),
    shell:
        "python -m scripts.collect --parts {input:q} --tables {output:q} &> {log:q}"


use rule collect as collect_sensitivity with:
    input:
        [study_file(study, f"{table}.csv") for table in VARIANT_TABLES for study in VARIANTS],
    output:
        SENSITIVITY_TABLES,
    log:
        f"{RUN}/logs/collect_sensitivity.log",
