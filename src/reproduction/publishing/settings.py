"""A setting is what is published, and replaced, as a whole: a study, or a data set's completion."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.evaluation.design import Variant, is_later_replicate
from contrashift.evaluation.replicates import SETTING
from contrashift.models.registry import families
from contrashift.report.catalogue import SCORE_TABLES
from contrashift.report.names import dataset_label, study_label
from contrashift.report.results import STUDY, distinct, groups, records
from reproduction.catalogue import FURTHER_TABLES, VARIANT_TABLES
from reproduction.tables import Tables

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    label: str
    # Which tables may hold its rows; see `kind_of`.
    kind: str
    # The values that its rows have, in whichever table.
    key: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]

    @property
    def branch(self) -> str:
        """The branch whose results version applies to it."""
        return self.kind if self.kind in ("completion", "benchmarks") else "study"


def kind_of(table: str) -> str:
    if table.startswith(("completion", "shift", "theorems")):
        return "completion"
    if table.startswith("sensitivity_"):
        return "variant"
    return table if table in ("benchmarks", "mlp_selection", "claims", "runs") else "study"


def finished_settings(
    run: Path, is_current: Callable[[str, str], bool] = lambda job, branch: True
) -> Iterator[Setting]:
    """The settings of a run that are whole and up to date.

    `is_current` says whether a job of a branch has run since its config or code last changed.
    """
    for name, settings, jobs in _results_with_jobs(run):
        if settings and all(is_current(job, settings[0].branch) for job in jobs):
            yield from settings
        else:
            _log.warning("not finished or out of date, so left out: %s", name)


def _results_with_jobs(run: Path) -> Iterator[tuple[object, list[Setting], list[str]]]:
    """Studies and grids come from their own folders, since the run's tables wait for all."""
    for folder in sorted(run.glob("studies/*/*")):
        if not is_later_replicate(folder):
            study = _finished_study(folder)
            steps = ["score", "replicates"] if study and study.kind == "study" else ["score"]
            jobs = [f"{step}/{folder.parent.name}/{folder.name}" for step in steps]
            yield folder.relative_to(run), [study] if study else [], jobs
    for path in sorted(run.glob("models/*/*-grid/mlp_selection.csv")):
        job = f"selection_table/{path.parts[-3]}/{path.parent.name.removesuffix('-grid')}"
        yield path.relative_to(run), list(_mlp_choices(Tables.of_files([path]))), [job]
    for setting in _other_settings(Tables.in_folder(run / "tables")):
        job = "completion_tables" if setting.kind == "completion" else setting.kind
        yield setting.label, [setting], [job]


def published_settings(tables: Tables) -> Iterator[Setting]:
    """The settings in the published tables, each without its rows."""
    for name in ("studies", "sensitivity_summary"):
        yield from (_study_setting(study) for study, _ in groups(tables[name], *STUDY))
    for setting in (*_mlp_choices(tables), *_other_settings(tables)):
        yield replace(setting, tables={})


def _finished_study(folder: Path) -> Setting | None:
    # Further analyses of earlier explanations must not stand beside the scores of later ones.
    explained = folder / "explanations.npz"
    since = explained.stat().st_mtime if explained.exists() else 0
    parts = Tables.of_files(
        path
        for path in sorted(folder.glob("[!.]*.csv"))
        if path.stem not in FURTHER_TABLES or path.stat().st_mtime >= since
    )
    shares = any(row.get("users_per_retraining", 1) > 1 for row in records(parts["studies"]))
    if not {*SCORE_TABLES, *["sharing"] * shares} <= set(parts.names()):
        return None
    setting = _study_setting(parts.studies()[0])
    if setting.kind == "study":
        return replace(setting, tables={name: parts[name] for name in parts.names()})
    names = [name for name in VARIANT_TABLES if name in parts.names()]
    return replace(setting, tables={f"sensitivity_{name}": parts[name] for name in names})


def _study_setting(study: Mapping[str, Any]) -> Setting:
    if not Variant.parse(study["variant"]):
        label = f"{dataset_label(study['dataset'])}, variant {study['variant']}"
        return Setting(label, "variant", {c: study[c] for c in ("dataset", "variant")}, {})
    key = {c: study[c] for c in (*SETTING, "shares_retrainings")}
    # A size that validation chose is no part of the setting: another choice replaces this one.
    if study["model"] in families() and families()[study["model"]].tuned_on_validation:
        del key["factors"]
    return Setting(study_label(key), "study", key, {})


def _mlp_choices(tables: Tables) -> Iterator[Setting]:
    for key, rows in groups(tables["mlp_selection"], "dataset", "model", "chosen_among"):
        among = f" among {key['chosen_among']}" if key["chosen_among"] > 1 else ""
        label = f"{study_label(key)}, choice of settings{among}"
        yield Setting(label, "mlp_selection", key, {"mlp_selection": rows})


def _other_settings(tables: Tables) -> Iterator[Setting]:
    names = [name for name in tables.names() if kind_of(name) == "completion"]
    for dataset in dict.fromkeys(d for name in names for d in distinct(tables[name], "dataset")):
        own = {name: tables.rows(name, dataset=dataset) for name in names}
        label = f"{dataset_label(dataset)}, completion"
        yield Setting(label, "completion", {"dataset": dataset}, own)
    for key, rows in groups(tables["benchmarks"], "task", "dataset"):
        label = f"Benchmark: {key['task']}, {key['dataset']}"
        yield Setting(label, "benchmarks", key, {"benchmarks": rows})
