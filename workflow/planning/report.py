"""Which figures a run draws, and what its report shows without asking for it to be made."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from contrashift.report.catalogue import figure_names
from planning.studies import StudyPlan


def figure_files(studies: Sequence[StudyPlan], tables: Sequence[str], folder: str) -> list[str]:
    settings = [(study.dataset, study.model) for study in studies]
    names = figure_names(settings, [Path(table).stem for table in tables])
    return [f"{folder}/{name}.png" for name in names]


def pdfs_of(pngs: Sequence[str]) -> list[str]:
    return [png.removesuffix(".png") + ".pdf" for png in pngs]


def if_all_exist(paths: Sequence[str | Path]) -> list[str]:
    return [str(path) for path in paths] if all(Path(path).is_file() for path in paths) else []


def content_digest(paths: Iterable[str | Path]) -> str:
    """As a parameter, it reruns a rule when files change that are not among its inputs."""
    content = b"".join(Path(path).read_bytes() for path in sorted(paths))
    return hashlib.sha256(content).hexdigest()[:16]
