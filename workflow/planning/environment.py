"""The software that jobs need: optional packages, and the conda environment of `--sdm conda`."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from contrashift.explain.registry import built_in_method, split_name
from contrashift.own_code import split_reference
from contrashift.storage import written_whole
from planning.freshness import ROOT
from planning.plan import Plan
from planning.studies import StudyPlan

_ENVIRONMENT, _PINS = ROOT / "envs/environment.yaml", ROOT / "envs/requirements.txt"
# The pinned packages that `make reproduce` installs only for a run that needs them, by module.
_OPTIONAL = {
    "torch": "torch",
    "triton": "triton",
    "surprise": "scikit-surprise",
    "implicit": "implicit",
}
_IMPORT = re.compile(rf"^\s*(?:import|from) +({'|'.join(_OPTIONAL)})\b".encode(), re.MULTILINE)


def require_packages(plan: Plan, jobs: Iterable[Any]) -> None:
    """Stop if the jobs need a package that is missing. Under `make`, install it instead."""
    needed = dict(_needed_modules(plan, jobs))
    missing = [f"{why} needs {name}" for name, why in needed.items() if not find_spec(name)]
    packages = [_OPTIONAL[name] for name in needed]
    pip = [sys.executable, "-m", "pip", "install", "--constraint", str(_PINS), *packages]
    if needed and os.environ.get("CONTRASHIFT_INSTALL"):
        if missing:
            print(f"Installing, since {' and '.join(missing)}.", file=sys.stderr)
        # Also where none is missing, since a pin may have changed.
        if subprocess.run([*pip, "--quiet"]).returncode:
            sys.exit(f"error: this command failed: {shlex.join(pip)}")
    elif missing:
        sys.exit(f"error: {' and '.join(missing)}. To install what is missing:\n{shlex.join(pip)}")


def _needed_modules(plan: Plan, jobs: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """Each optional module that a job may import, with the setting that asks for it."""
    studies = {}
    for job in jobs:
        if job.rule.name == "time_against_peers":
            yield from ((name, "`benchmarks`") for name in ("torch", "surprise", "implicit"))
        elif {"model", "study"} & set(job.wildcards.keys()):
            study = plan.study(job.wildcards)
            studies[study.dataset, study.key] = study
    for study in studies.values():
        yield from _needed_by(study)


def _needed_by(study: StudyPlan) -> Iterator[tuple[str, str]]:
    if study.device == "cuda":
        yield from ((name, "`device: cuda`") for name in ("torch", "triton"))
    if study.settings.get("engine") == "surprise":
        yield "surprise", "`svd.engine: surprise`"
    own = [study.config["models"].get(study.model)]
    for name in study.design.methods:
        method = built_in_method(name)
        if method and method.needs_torch:
            yield "torch", f"the method {name}"
        entry = study.config["explainers"].get(split_name(name).without_liking)
        own.append(entry["function"] if isinstance(entry, Mapping) else entry)
    # The user's file is only read, since running it is for the jobs.
    for file, _ in map(split_reference, filter(None, own)):
        yield from ((name.decode(), str(file)) for name in _IMPORT.findall(file.read_bytes()))


def conda_environment(is_deployed: bool) -> str:
    """The environment's file. Snakemake copies the YAML alone, so the pins are written into it."""
    if not is_deployed:
        return str(_ENVIRONMENT)
    environment = yaml.safe_load(_ENVIRONMENT.read_text("utf-8"))
    lines = _PINS.read_text("utf-8").splitlines()
    environment["dependencies"][-1] = {"pip": [x for x in lines if x and not x.startswith("#")]}
    path = Path(".snakemake/contrashift-environment.yaml").absolute()
    with written_whole(path) as scratch:
        scratch.write_text(yaml.safe_dump(environment), "utf-8")
    return str(path)
