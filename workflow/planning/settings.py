"""Each step's settings, by the name of their file under `settings/`.

A script finds them in `job.settings`, and a job runs again when they change. So they also identify
the step's code: training by its family's version, and every other step by a digest of its source.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contrashift.models import mlp
from planning.completion import completion_settings, tensor_source
from planning.datasets import reading_settings
from planning.freshness import ROOT, files_digest
from planning.outputs import Outputs
from planning.plan import Plan
from planning.studies import Config, StudyPlan
from reproduction.publishing.results_versions import RESULTS_VERSIONS

Settings = dict[str, Any]


def _packages(*names: str) -> list[str]:
    return [f"src/contrashift/{name}/**/*.py" for name in names]


_SCRIPTS = "workflow/scripts/*.py"
_DATA = ["src/contrashift/*.py", *_packages("data")]
_SHARED = [_SCRIPTS, *_DATA, *_packages("kernels", "models", "evaluation")]
# The source of each kind of step. An edit repeats those steps, which reuse stored retrainings.
SOURCES = {
    "preprocess": ["workflow/scripts/preprocess.py", *_DATA, "src/reproduction/sources.py"],
    # The ratings that it draws from are those of `preprocess` and of the family's version.
    "sample": [
        *("workflow/scripts/sample.py", "src/contrashift/seeds.py"),
        *("src/contrashift/evaluation/removals.py", "src/contrashift/evaluation/shards.py"),
    ],
    "study": [
        *_SHARED,
        *_packages("explain"),
        "src/reproduction/contra/*.py",
        "src/reproduction/selection/*.py",
    ],
    "completion": [*_SHARED, *_packages("completion"), "src/reproduction/completion/*.py"],
    "benchmarks": [_SCRIPTS, "src/contrashift/**/*.py", "src/reproduction/benchmarks/*.py"],
    "tables": ["workflow/scripts/collect.py", "src/contrashift/tables.py"],
    "report": [_SCRIPTS, "src/*/**/*.py", "src/*/report/templates/*.*"],
}
# These lie among the code that computes, but only present its results.
PRESENTING = [
    *(f"workflow/scripts/{name}.py" for name in ("cost", "figures", "leaderboard", "report_page")),
    "src/reproduction/completion/claims.py",
]


def source_files(kind: str) -> list[Path]:
    files = {file for pattern in SOURCES[kind] for file in ROOT.glob(pattern)}
    return sorted(files if kind == "report" else files - {ROOT / name for name in PRESENTING})


def step_settings(plan: Plan, out: Outputs) -> dict[str, Settings]:
    config = plan.config
    tensors = config["completion"]["tensors"]["datasets"]
    sources = [Path(file) for tensor in tensors for file in tensor_source(config, tensor)]
    targets = (out.contra, out.further, out.sensitivity, out.completion)
    shown = {"against": config["against"], **_code("report")}
    return {
        **dict(named for study in plan.studies for named in _of_study(study)),
        **_of_checks(plan.experiments + plan.variants),
        **{
            f"replicates/{s.dataset}/{s.key}": {"count": len(s.replicates), **_code("study")}
            for s in plan.experiments
        },
        "completion": {
            **completion_settings(config["completion"]),
            "content": files_digest(sources),
            **_code("completion"),
        },
        "completion_tables": {"made_from": config["completion"], **_code("completion")},
        "benchmarks": {"tasks": benchmark_settings(config), **_code("benchmarks")},
        "tables": {"made_from": [target.parts for target in targets], **_code("tables")},
        "figures": {"made_from": [target.tables for target in targets], **shown},
        "report": {
            # The page shows these files, and never starts a job for them.
            "earlier": out.earlier_tables,
            "published": out.published_tables,
            "content": files_digest(map(Path, out.earlier_tables + out.published_tables)),
            **shown,
        },
    }


def data_settings(plan: Plan, dataset: str) -> Settings:
    """The settings of preprocessing. They are made on demand, since that reads the user's files."""
    return {"reading": reading_settings(plan.config, dataset), **_code("preprocess")}


def benchmark_settings(config: Config) -> dict[str, Settings]:
    common = {key: config["svd_benchmark"][key] for key in ("datasets", "repeats")}
    return {
        "svd": config["svd_benchmark"],
        "explainers": common,
        "bpr": common,
        "ease": config["ease_benchmark"],
        "mlp": config["mlp"]["benchmark"] | {"batch_size": config["mlp"]["batch_size"]},
        "completion": config["completion"]["benchmark"],
    }


def benchmark_datasets(settings: Settings) -> list[str]:
    return settings.get("datasets", [case["dataset"] for case in settings.get("cases", [])])


@functools.cache
def _code(kind: str) -> Settings:
    """Identifies a step's code. Publishing compares `results_version` with the run's record."""
    version = {"results_version": RESULTS_VERSIONS[kind]} if kind in RESULTS_VERSIONS else {}
    return {"code": files_digest(source_files(kind)), **version}


def _of_study(study: StudyPlan) -> Iterator[tuple[str, Settings]]:
    design, version = study.design, study.family.version
    of_model, of_study = f"{study.dataset}/{study.model_key}", f"{study.dataset}/{study.key}"
    model = {"name": study.model, "model_settings": study.settings, "version": version}
    # Only the GPU engine that trained an MLP can repeat its training.
    engine = {"gpu_engine": mlp.GPU_ENGINE} if study.is_gpu_mlp else {}
    yield f"train/{of_model}", model | engine
    drawing = {k: getattr(design, k) for k in ("min_ratings", "removed_fraction", "replicate")}
    yield f"sample/{of_model}", model | drawing | _code("sample")
    if study.family.tuned_on_validation:
        of_grid = f"{study.dataset}/{study.model}"
        yield f"validate/{of_grid}", {"options": study.shaping_options, "version": version}
        cells = {"eligible": study.cells(), "cells": study.cells(eligible=False)}
        yield f"choose/{of_grid}", cells | {"device": study.device} | _code("study")
    shared = {"model_key": study.model_key, **_code("study")}
    further = {"further_nudges": study.options.get("further_nudges", {})}
    yield f"explain/{of_study}", shared | {"design": design.for_explaining()}
    scoring = {"design": asdict(design), "protocol": study.protocol}
    yield f"score/{of_study}", shared | further | scoring


def _of_checks(studies: Sequence[StudyPlan]) -> dict[str, Settings]:
    designs = defaultdict(list)
    for study in studies:
        designs[f"check/{study.dataset}/{study.model_key}"].append(asdict(study.design))
    return {name: {"designs": own, **_code("study")} for name, own in designs.items()}
