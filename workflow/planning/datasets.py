"""Describes each data set by its content, so that neither a path nor a time causes a rerun."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.datasets import BUILT_IN, CLICKS_OF, DATASETS, PLANTED, is_full_netflix
from contrashift.data.files import DataFile
from contrashift.data.ratings import Kind
from contrashift.errors import InputError
from reproduction.sources import SOURCES, Config, find_user_copy

_CHECKSUMS_PATH = Path(".snakemake/contrashift-checksums.json")


def check_dataset_names(config: Config, names: Iterable[str]) -> None:
    """Refuse a name that is neither built in nor configured, or whose files cannot be had."""
    if taken := [name for name in config["datasets"] if name in BUILT_IN]:
        raise InputError(f"datasets.{taken[0]}: this name is built in; give yours another")
    for name in names:
        if name not in BUILT_IN and name not in config["datasets"]:
            known = ", ".join([*BUILT_IN, *config["datasets"]])
            raise InputError(
                f"unknown data set {name!r}; choose from {known}, or add it under datasets"
            )
        needs_download(config, name)


def source_of(name: str) -> str:
    """The data set whose files are read."""
    return CLICKS_OF.get(name, name)


def known_kind(config: Config, name: str) -> Kind | None:
    """Whether a data set holds ratings or clicks; None if only reading its file can tell."""
    if own := config["datasets"].get(name):
        return "clicks" if own.get("clicks") or "clicks_from" in own else None
    if name in CLICKS_OF or (name in DATASETS and DATASETS[name].clicks):
        return "clicks"
    return "ratings" if name in (*DATASETS, PLANTED) else None


def downloaded_as(config: Config, name: str) -> list[str]:
    """The name of the archive that it comes from, if it is downloaded."""
    return [source_of(name)] if needs_download(config, name) else []


def needs_download(config: Config, name: str) -> bool:
    name = source_of(name)
    if name == PLANTED or find_user_copy(config, name):
        return False
    if name in DATASETS and name not in SOURCES:
        raise InputError(
            f"{name} cannot be downloaded: put {DATASETS[name].files[0]} in a folder DATA/{name}/, "
            "and name DATA in CONTRASHIFT_DATA or in data_folder (see docs/data.md)"
        )
    return name in SOURCES


def reading_settings(config: Config, name: str) -> dict[str, Any]:
    """The checksum of the user's files and the options with which they are read."""
    settings: dict[str, Any] = {}
    if copy := find_user_copy(config, source_of(name)):
        configured = config["datasets"].get(name, {})
        options = {key: configured[key] for key in configured.keys() - {"ratings", "titles"}}
        settings = {"content": _content_digest(copy.files), "options": options}
        if is_full_netflix(name, copy.ratings):
            settings["cut_seed"] = config["netflix_cut_seed"]
    return settings


def _content_digest(files: list[DataFile]) -> str:
    """One checksum of the files. Each is hashed again only if its size or times have changed."""
    try:
        known = formats.CHECKSUMS.load_json(_CHECKSUMS_PATH)["files"]
    except InputError:
        known = {}
    current, digest = dict(known), hashlib.sha256()
    for file in files:
        status, key = file.path.stat(), f"{file.path.absolute()}/{file.member or ''}"
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if key not in current or current[key]["stamp"] != stamp:
            current[key] = {"stamp": stamp, "sha256": file.sha256()}
        digest.update(current[key]["sha256"].encode())
    if current != known:
        formats.CHECKSUMS.save_json(_CHECKSUMS_PATH, {"files": current})
    return digest.hexdigest()[:16]
