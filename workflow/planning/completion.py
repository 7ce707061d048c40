"""Which files the completion branch reads and writes, given the config's `completion` section."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from contrashift.data.ratings import require_ratings
from contrashift.errors import InputError
from planning.datasets import check_dataset_names, known_kind

Section = Mapping[str, Any]

_CHECK_TABLES = ("completion_datasets", "theorems", "completion_lists")
_SHIFT_TABLES = ("shift_users", "shift_changes")


def check_completion(config: Mapping[str, Any]) -> None:
    section = config["completion"]
    check_dataset_names(config, section["datasets"])
    for name in section["datasets"]:
        if kind := known_kind(config, name):
            require_ratings(kind, f"completion.datasets: completing {name}")
    if both := sorted({*section["datasets"]} & {*section["tensors"]["datasets"]}):
        raise InputError(f"{both[0]!r} is in completion.datasets and completion.tensors.datasets")


def completion_parts(section: Section, folder: str) -> list[str]:
    shards = [f"completion_splits-{fraction}" for fraction in sorted(section["fractions"])]
    wanted = [
        (section["datasets"], [*shards, *_CHECK_TABLES]),
        (shifted_datasets(section), _SHIFT_TABLES),
        (section["tensors"]["datasets"], ["completion_tensors", "theorems-tensor"]),
    ]
    return [f"{folder}/{d}/{n}.csv" for datasets, names in wanted for d in datasets for n in names]


def completion_tables(section: Section, folder: str) -> list[str]:
    if not section["datasets"]:
        return []
    names = ["completion", "completion_gaps", "completion_splits", *_CHECK_TABLES]
    names += ["shift", *_SHIFT_TABLES] if shifted_datasets(section) else []
    names += ["completion_tensors"] if section["tensors"]["datasets"] else []
    return [f"{folder}/{name}.csv" for name in names]


def completion_settings(section: Section) -> dict[str, Any]:
    shift = section["shift"]
    featured = {dataset: str(user) for dataset, user in shift["featured_users"].items()}
    return {
        "methods": {key: section[key] for key in ("svd_factors", "puresvd_rank", "seed")},
        "repeats": section["repeats"],
        "tensor_fraction": section["tensors"]["fraction"],
        "shift": shift | {"featured_users": featured, "top_n": sorted(shift["top_n"])},
    }


def tensor_source(config: Mapping[str, Any], tensor: str) -> list[str]:
    """The file of DePaulMovie, if the user has it. It is never downloaded."""
    folder = config.get("data_folder") or os.environ.get("CONTRASHIFT_DATA")
    if tensor != "depaulmovie" or not folder:
        return []
    path = Path(folder).expanduser() / tensor / "ratings.txt"
    return [str(path)] if path.is_file() else []


def shifted_datasets(section: Section) -> list[str]:
    return [name for name in section["datasets"] if name not in section["shift"]["skip_datasets"]]
