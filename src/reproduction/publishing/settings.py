"""A setting is what is published, and replaced, as a whole: a study, or a data set's completion."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.evaluation.design import VARIANTS, is_later_replicate
from contrashift.models.registry import families
from contrashift.report.catalogue import FURTHER_TABLES, SCORE_TABLES
from contrashift.report.names import dataset_label, study_label
from contrashift.report.results import STUDY, Results, distinct, groups, records
from contrashift.tables import read_table
from reproduction.catalogue import VARIANT_TABLES
from reproduction.tables import Tables

_COMPLETION_PREFIXES = ("completion", "shift", "theorems")
_BENCHMARK = ("task", "dataset")
_LEFT_OUT = "not finished or out of date, so left out: %s"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    label: str
    # The values that its rows have, in whichever table.
    key: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    # Which tables may hold its rows; see `kind_of`.
    kind: str


def kind_of(table: str) -> str:
    if table.startswith(_COMPLETION_PREFIXES):
        return "completion"
    if table.startswith("sensitivity_"):
        return "variant"
    return table if table in ("benchmarks", "mlp_selection", "claims", "runs") else "study"


def finished_settings(
    run: Path, is_current: Callable[[str], bool] = lambda job: True
) -> Iterator[Setting]:
    """Studies and grids come from their own folders, since the run's tables wait for all of them.

    `is_current` says whether a job has run since the config or the code last changed.
    """
    for folder in sorted(run.glob("studies/*/*")):
        if is_later_replicate(folder):
            continue
        parts = Tables.of_files(_current_tables(folder))
        wanted = {*SCORE_TABLES, "sharing"} if _shares_retrainings(parts) else {*SCORE_TABLES}
        is_experiment = set(distinct(parts["studies"], "variant")) <= set(VARIANTS)
        steps = ("score", "replicates") if is_experiment else ("score",)
        jobs = [f"{step}/{folder.parent.name}/{folder.name}" for step in steps]
        if wanted <= set(parts.names()) and all(map(is_current, jobs)):
            yield _study(parts)
        else:
            _log.warning(_LEFT_OUT, folder.relative_to(run))
    for path in sorted(run.glob("models/*/*-grid/mlp_selection.csv")):
        if is_current(f"selection_table/{path.parts[-3]}/{path.parent.name.removesuffix('-grid')}"):
            yield from _choices(read_table(path))
        else:
            _log.warning(_LEFT_OUT, path.relative_to(run))
    for setting in _other_settings(Tables.in_folder(run / "tables")):
        if is_current("completion_tables" if setting.kind == "completion" else setting.kind):
            yield setting
        else:
            _log.warning(_LEFT_OUT, setting.label)


def published_settings(tables: Results) -> Iterator[Setting]:
    """Each with its label and key, but without rows."""
    for name in ("studies", "sensitivity_summary"):
        yield from (_named(study) for study, _ in groups(tables[name], *STUDY))
    for setting in (*_choices(tables["mlp_selection"]), *_other_settings(tables)):
        yield replace(setting, tables={})


def with_chosen_among(cells: pd.DataFrame) -> pd.DataFrame:
    """Two studies of one MLP may choose among different cells of its grid."""
    if "chosen_among" in cells:
        return cells
    return cells.assign(
        chosen_among=cells.groupby(["dataset", "model"])["eligible"].transform("sum")
    )


def _choices(table: pd.DataFrame) -> Iterator[Setting]:
    for key, rows in groups(with_chosen_among(table), "dataset", "model", "chosen_among"):
        among = f" among {key['chosen_among']}" if key["chosen_among"] > 1 else ""
        label = f"{study_label(key)}, choice of settings{among}"
        yield Setting(label, key, {"mlp_selection": rows}, "mlp_selection")


def _other_settings(tables: Results) -> Iterator[Setting]:
    yield from _completions(tables)
    for row in records(tables["benchmarks"].reindex(columns=_BENCHMARK).drop_duplicates()):
        own = {"benchmarks": tables.rows("benchmarks", **row)}
        yield Setting(f"Benchmark: {row['task']}, {row['dataset']}", row, own, "benchmarks")


def _current_tables(folder: Path) -> list[Path]:
    """Further analyses of earlier explanations must not stand beside the scores of later ones."""
    explained = folder / "explanations.npz"
    since = explained.stat().st_mtime if explained.exists() else 0
    tables = sorted(folder.glob("[!.]*.csv"))
    return [t for t in tables if t.stem not in FURTHER_TABLES or t.stat().st_mtime >= since]


def _shares_retrainings(parts: Results) -> bool:
    return any(row.get("users_per_retraining", 1) > 1 for row in records(parts["studies"]))


def _study(parts: Results) -> Setting:
    setting = _named(parts.studies()[0])
    if setting.kind == "study":
        return replace(setting, tables={name: parts[name] for name in parts.names()})
    names = [name for name in VARIANT_TABLES if name in parts.names()]
    return replace(setting, tables={f"sensitivity_{name}": parts[name] for name in names})


def _named(study: dict[str, Any]) -> Setting:
    variant = study.pop("variant")
    if variant not in VARIANTS:
        label = f"{dataset_label(study['dataset'])}, variant {variant}"
        return Setting(label, {"dataset": study["dataset"], "variant": variant}, {}, "variant")
    shares = VARIANTS[variant].shares_retrainings
    readings = [name for name, each in VARIANTS.items() if each.shares_retrainings == shares]
    # A chosen size is no part of the setting: another choice replaces this one.
    if study["model"] in families() and families()[study["model"]].tuned_on_validation:
        del study["factors"]
    label = f"{study_label(study)}, wide" if shares else study_label(study)
    return Setting(label, study | {"variant": readings}, {}, "study")


def _completions(tables: Results) -> Iterator[Setting]:
    names = [name for name in tables.names() if kind_of(name) == "completion"]
    for dataset in dict.fromkeys(d for name in names for d in distinct(tables[name], "dataset")):
        own = {name: tables.rows(name, dataset=dataset) for name in names}
        yield Setting(
            f"{dataset_label(dataset)}, completion", {"dataset": dataset}, own, "completion"
        )
