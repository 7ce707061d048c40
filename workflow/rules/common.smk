# The plan of the run, and the names that the rules share.

import functools
import sys

# Not `workflow.basedir`, which is the importing workflow's when this one is a module.
ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).resolve().parents[1]
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "workflow")]

from contrashift.report.catalogue import SCORE_TABLES
from reproduction.catalogue import FURTHER_TABLES
from contrashift.evaluation.shards import SERIES_PATTERN, SHARD_PATTERN
from planning.config import complete_config, config_errors
from planning.freshness import NOW, settings_match, receipt_matches
from planning.outputs import Outputs
from planning.plan import Plan
from planning.resources import Estimates, Requests
from planning.settings import data_settings, step_settings

with config_errors():
    complete_config(config)
    PLAN = Plan(config)
OUT = Outputs(PLAN)

RUN = PLAN.folder
RATINGS = f"{RUN}/data/{{dataset}}.npz"
MODEL = f"{RUN}/models/{{dataset}}/{{model}}"
STUDY = f"{RUN}/studies/{{dataset}}/{{study}}"
LOGS, TABLES = f"{RUN}/logs", f"{RUN}/tables"
SETTINGS, RECEIPTS = f"{RUN}/settings", f"{RUN}/receipts"
FOR_EXPLAINING = f"{SETTINGS}/explain/{{dataset}}/{{study}}.json"
FOR_SCORING = f"{SETTINGS}/score/{{dataset}}/{{study}}.json"

WORK, REQUESTS = Estimates(PLAN), Requests(workflow, config["max_job_minutes"])
BRIEF = REQUESTS.resources(WORK.brief)


wildcard_constraints:
    dataset="[A-Za-z0-9][A-Za-z0-9_.-]*",
    model="[^/]+",
    study="[^/]+",
    series=SERIES_PATTERN,
    shard=SHARD_PATTERN,


all_settings = functools.cache(lambda: step_settings(PLAN, OUT))


def settings_of(wildcards):
    folder, _, dataset = wildcards.step.partition("/")
    return (
        data_settings(PLAN, dataset) if folder == "preprocess" else all_settings()[wildcards.step]
    )


def rerun_if_settings_changed(wildcards):
    is_same = settings_match(f"{SETTINGS}/{wildcards.step}.json", settings_of(wildcards))
    return ancient(NOW) if is_same else NOW


def if_stale(job):
    """An input that reruns the job unless its receipt matches the files. `job` is its log's name."""

    def now(wildcards):
        receipt = Path(RECEIPTS, f"{job.format(**wildcards)}.json")
        return ancient(NOW) if workflow.remote_exec or receipt_matches(receipt) else NOW

    return now


def after_check(receipt):
    """An input that waits for the model's check, though a new check redoes no finished job.

    It is ancient for those alone: Snakemake overlooks a job behind an ancient input that reruns.
    """

    def checked(wildcards):
        is_done = receipt_matches(Path(receipt.format(**wildcards)))
        return ancient(PLAN.checked(wildcards)) if is_done else PLAN.checked(wildcards)

    return checked
