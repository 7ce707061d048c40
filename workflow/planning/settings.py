"""What each step is asked for, by the name of its file under `settings/`.

A script finds these in `job.settings`. Training is identified by its family's version, and every
other step by a digest of its code.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from planning.benchmarks import benchmark_settings
from planning.completion import completion_settings, tensor_source
from planning.datasets import reading_settings
from planning.freshness import code_digest, files_digest
from planning.outputs import Outputs
from planning.plan import Plan
from planning.studies import StudyPlan
from reproduction.publishing.results_versions import RESULTS_VERSIONS

Named = Iterator[tuple[str, dict[str, Any]]]

_SCRIPTS = "workflow/scripts/*.py"
# These lie among the code that computes, but only present its results. An edit redoes no study.
_PRESENTING = (
    *(f"scripts/{name}.py" for name in ("cost", "figures", "leaderboard", "record", "report_page")),
    *("reproduction/completion/claims.py", "reproduction/names.py", "reproduction/tables.py"),
    "reproduction/catalogue.py",
)
# These only train, which a family's version identifies, or check that training.
_OF_GPU = ("kernels/cuda.py", "cuda_*.py", "benchmarks/gpu*.py")


def step_settings(plan: Plan, out: Outputs) -> dict[str, dict[str, Any]]:
    config, studies = plan.config, plan.studies
    code = {name: _code_settings(name, digest) for name, digest in _code_digests().items()}
    tensors = config["completion"]["tensors"]["datasets"]
    sources = [Path(file) for tensor in tensors for file in tensor_source(config, tensor)]
    targets = (out.contra, out.further, out.sensitivity, out.completion)
    return {
        **dict(named for study in studies for named in _of_study(study, code)),
        **dict(_checks(plan.experiments + plan.variants, code["study"])),
        **{
            f"replicates/{s.dataset}/{s.key}": {"count": len(s.replicates), **code["study"]}
            for s in plan.experiments
        },
        "completion": {
            **completion_settings(config["completion"]),
            "content": files_digest(sources),
            **code["completion"],
        },
        "completion_tables": {"made_from": config["completion"], **code["completion"]},
        "benchmarks": {"tasks": benchmark_settings(config), **code["benchmarks"]},
        "tables": {"made_from": [target.parts for target in targets], **code["tables"]},
        "figures": {"made_from": [target.tables for target in targets], **code["all"]},
        "report": {
            # The page shows these files, and never starts a job for them.
            "earlier": out.earlier_tables,
            "published": out.published_tables,
            "content": files_digest(map(Path, out.earlier_tables + out.published_tables)),
            **code["all"],
        },
    }


def data_settings(plan: Plan, dataset: str) -> dict[str, Any]:
    """Apart from the rest, since only a data set that a target needs should be read."""
    code = code_digest("src/contrashift/data/**/*.py", "workflow/scripts/preprocess.py")
    return {"reading": reading_settings(plan.config, dataset), "code": code}


def _code_settings(name: str, digest: str) -> dict[str, Any]:
    """Publishing compares a finished step's `results_version` with that of the run's record."""
    version = {"results_version": RESULTS_VERSIONS[name]} if name in RESULTS_VERSIONS else {}
    return {"code": digest, **version}


def _of_study(study: StudyPlan, code: dict[str, dict[str, Any]]) -> Named:
    design, version = study.design, study.family.version
    of_model, of_study = f"{study.dataset}/{study.model_key}", f"{study.dataset}/{study.key}"
    model = {"name": study.model, "model_settings": study.settings, "version": version}
    yield f"train/{of_model}", model
    drawing = {k: getattr(design, k) for k in ("min_ratings", "removed_fraction", "replicate")}
    yield f"sample/{of_model}", model | drawing | code["sample"]
    if study.family.tuned_on_validation:
        of_grid = f"{study.dataset}/{study.model}"
        yield f"validate/{of_grid}", {"options": study.shaping_options, "version": version}
        cells = {"eligible": study.cells(), "cells": study.cells(eligible=False)}
        yield f"choose/{of_grid}", cells | {"device": study.device, **code["study"]}
    shared = {"model_key": study.model_key, **code["study"]}
    further = {"further_nudges": study.options.get("further_nudges", {})}
    yield f"explain/{of_study}", shared | {"design": design.for_explaining()}
    scoring = {"design": asdict(design), "protocol": study.protocol}
    yield f"score/{of_study}", shared | further | scoring


def _checks(studies: Sequence[StudyPlan], code: dict[str, Any]) -> Named:
    designs = defaultdict(list)
    for study in studies:
        designs[f"check/{study.dataset}/{study.model_key}"].append(asdict(study.design))
    return ((name, {"designs": own, **code}) for name, own in designs.items())


def computing_code() -> dict[str, Any]:
    """For a run's record: a digest of all code that computes a result, and one for each branch."""
    code = _code_digests()
    data = code_digest("src/contrashift/data/**/*.py")
    branches = {name: code[name] for name in ("study", "completion", "benchmarks")}
    whole = hashlib.sha256("".join([data, *branches.values()]).encode()).hexdigest()[:16]
    return {"code": whole, "branch_code": branches}


def _code_digests() -> dict[str, str]:
    def of(*patterns: str, without: Sequence[str] = _PRESENTING + _OF_GPU) -> str:
        return code_digest(*(f"src/*/{p}" for p in patterns), _SCRIPTS, without=without)

    models = ("*.py", "data/ratings.py", "kernels/*.py", "models/**/*.py")
    analyses = ("contra/nudges.py", "contra/ceiling.py", "contra/further.py")
    return {
        "sample": of("seeds.py", "evaluation/removals.py", "evaluation/shards.py"),
        "study": of(*models, "explain/*.py", "evaluation/*.py", *analyses),
        "completion": of(
            *models, "completion/*.py", "evaluation/completion/*.py", "evaluation/statistics.py"
        ),
        "benchmarks": of(*models, "explain/*.py", "completion/*.py", "benchmarks/*.py"),
        "tables": of("tables.py"),
        "all": of("**/*.py", "report/templates/*", without=()),
    }
