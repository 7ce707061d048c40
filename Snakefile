"""Reproduces the Contra+ and the shift-consistent completion papers; see docs/reproducing.md."""

import json
import sys
from pathlib import Path

ROOT = Path(workflow.basedir)
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "workflow")]

from planning.code import code_digest
from planning.config import check_config, config_errors
from planning.environment import export_step_environment


configfile: ROOT / "config.yaml"


for section in sorted(ROOT.glob("workflow/sections/*.yaml")):

    configfile: section


with config_errors():
    check_config(config)
export_step_environment()

ENVIRONMENT = str(ROOT / "envs" / "environment.yaml")
RUN = f"results/{config['name']}"
RATINGS = f"{RUN}/data/{{dataset}}.npz"
TABLES = f"{RUN}/tables"
FIGURES = f"{RUN}/figures"


wildcard_constraints:
    dataset="[A-Za-z0-9][A-Za-z0-9_.-]*",


include: "workflow/rules/data.smk"
include: "workflow/rules/mlp.smk"
include: "workflow/rules/completion.smk"
