# Reproduces the Contra+ and the shift-consistent completion papers; see docs/reproducing.md.

import json
import sys
from pathlib import Path

ROOT = Path(workflow.basedir)
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "workflow")]

from contrashift.studies.contra.shard import SHARD_PATTERN
from planning.code import code_digest
from planning.config import check_config, config_errors
from planning.datasets import check_dataset_names
from planning.environment import export_step_environment
from planning.layout import Layout
from planning.shards import ShardPlan
from planning.studies import methods_json, plan_experiments, plan_sensitivity


configfile: ROOT / "config.yaml"


with config_errors():
    check_config(config)
    EXPERIMENTS, VARIANTS = plan_experiments(config), plan_sensitivity(config)
    METHODS = methods_json(config)
    check_dataset_names(config, [study.dataset for study in EXPERIMENTS + VARIANTS])
export_step_environment()

ENVIRONMENT = str(ROOT / "envs" / "environment.yaml")
RUN = f"results/{config['name']}"
RATINGS = f"{RUN}/data/{{dataset}}.npz"
MODEL = f"{RUN}/models/{{dataset}}/{{model}}"
STUDY = f"{RUN}/studies/{{dataset}}/{{study}}"
TABLES = f"{RUN}/tables"
FIGURES = f"{RUN}/figures"
# Snakemake cuts this to --cores, so a benchmark runs alone. `workflow.cores` would break --report.
EVERY_CORE = 1024

SHARDS = ShardPlan(f"{RUN}/models", EXPERIMENTS + VARIANTS, config["shard_size"])
LAYOUT = Layout(MODEL, STUDY, EXPERIMENTS + VARIANTS)
model_of, study_of = LAYOUT.model_of, LAYOUT.study_of
base_model, study_file = LAYOUT.base_model, LAYOUT.study_file


wildcard_constraints:
    dataset="[A-Za-z0-9][A-Za-z0-9_.-]*",
    model="[^/]+",
    study="[^/]+",
    series="[a-z-]+",
    shard=SHARD_PATTERN,


include: "workflow/rules/data.smk"
include: "workflow/rules/mlp.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/retrain.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/beyond.smk"
include: "workflow/rules/collect.smk"
include: "workflow/rules/completion.smk"
include: "workflow/rules/benchmarks.smk"
include: "workflow/rules/record.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/interruptions.smk"
include: "workflow/rules/resources.smk"


rule explanations:
    """Target: the Contra+ study."""
    input:
        CONTRA_TABLES,
        CONTRA_FIGURES,


rule sensitivity:
    """Target: the Contra+ study again, under other readings of the paper."""
    input:
        SENSITIVITY_TABLES,
        SENSITIVITY_FIGURES,


rule all:
    """Target: both papers."""
    default_target: True
    input:
        rules.explanations.input,
        rules.completion.input,
        rules.sensitivity.input if WITH_SENSITIVITY else [],
        rules.report_page.output,
