"""Merges a run's finished settings into the published tables, and keeps all the others."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift import formats
from contrashift.evaluation.design import VARIANTS
from contrashift.models.registry import families
from contrashift.report.results import distinct, groups, where
from contrashift.tables import write_table
from reproduction.publishing.precedence import why_keep
from reproduction.publishing.settings import (
    Setting,
    kind_of,
    published_settings,
    with_chosen_among,
)
from reproduction.publishing.versions import code_version
from reproduction.tables import Tables

# Rows for single users, pairs of methods or the cells of a search are most of the bytes.
_COMPRESSED = (
    *("user_scores", "smallest", "examples", "shift_users", "tuning", "grid", "replicates"),
    *("comparisons", "contingency", "mlp_sensitivity", "transfer"),
)
_ORDER = ("dataset", "model", "factors", "seed")

_log = logging.getLogger(__name__)


def publish(
    settings: Sequence[Setting],
    record: Mapping[str, Any],
    folder: Path,
    force: bool = False,
    drop_other_code: bool = False,
) -> list[str]:
    """Gives the settings that changed. One that the same code made keeps its record if unchanged.

    With `drop_other_code`, nothing stays that another version of the code computed.
    """
    stored = Tables.in_folder(folder / "tables")
    tables = {name: stored[name] for name in stored.names() if name not in ("claims", "pooled")}
    tables["mlp_selection"] = with_chosen_among(stored["mlp_selection"])
    name = f"run-{hashlib.sha256(json.dumps(record).encode()).hexdigest()[:12]}"
    changed, kept = [], set()
    of_other_code = {
        label
        for earlier, labels in published_runs(folder)
        if code_version(earlier) != code_version(record)
        for label in labels
    }
    if drop_other_code:
        for old in [each for each in published_settings(stored) if each.label in of_other_code]:
            _replace(old, tables)
            _replace_rows(tables, "runs", {"setting": old.label}, pd.DataFrame())
            _log.warning("dropped %s, which other code computed", old.label)
    for setting in map(_without_bulk, settings):
        before = _rows_of(setting, tables)
        why = why_keep(setting, before)
        if (
            setting.kind == "mlp_selection"
            and (setting.key["dataset"], setting.key["model"]) in kept
        ):
            why = "its study was kept"
        if why and not force:
            _log.warning("kept the published %s, since %s", setting.label, why)
            kept.add((setting.key["dataset"], setting.key.get("model")))
        elif setting.label in of_other_code or _as_text(before) != _as_text(setting.tables):
            _replace(setting, tables)
            _replace_rows(tables, "runs", {"setting": setting.label}, _made_by(setting, name))
            changed.append(setting.label)
    if changed or (drop_other_code and of_other_code):
        formats.RUN.save_json(folder / "runs" / f"{name}.json", record)
        _write(tables, folder)
    return changed


def published_runs(folder: Path) -> list[tuple[dict[str, Any], list[str]]]:
    """Each run record, oldest first, with the settings that it made."""
    runs = [
        (formats.RUN.load_json(folder / "runs" / f"{key['run']}.json"), rows["setting"].tolist())
        for key, rows in groups(Tables.in_folder(folder / "tables")["runs"], "run")
    ]
    return sorted(runs, key=lambda run: run[0]["date"])


def _without_bulk(setting: Setting) -> Setting:
    """Single users, tests at single sizes and the printed indicator, where no claim needs them."""
    scored = distinct(Tables(setting.tables)["studies"], "variant")
    trimmed = [name for name in scored if VARIANTS[name].top > 1]
    if trimmed and not any(VARIANTS[name].as_printed for name in scored):
        trimmed = scored
    tables = dict(setting.tables)
    for name in ("user_scores", "comparisons"):
        if len(table := tables.get(name, pd.DataFrame())):
            is_mean = table["size"] == "mean" if name == "comparisons" else False
            tables[name] = table[~table["variant"].isin(trimmed) | is_mean]
    for name, table in tables.items():
        if trimmed and "metric" in table:
            is_literal = table["metric"] == "m_contra_literal"
            tables[name] = table[~(is_literal & table["variant"].isin(trimmed))]
    return replace(setting, tables=tables)


def _made_by(setting: Setting, run: str) -> pd.DataFrame:
    return pd.DataFrame([{"setting": setting.label, "run": run}])


def _rows_of(setting: Setting, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    own = {name: rows for name, rows in tables.items() if kind_of(name) == setting.kind}
    return {name: where(rows, **setting.key) for name, rows in own.items() if len(rows)}


def _as_text(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """Free of what stacking with other settings alters: columns' order and type, and empty ones."""
    return {
        name: table.dropna(axis=1, how="all")
        .sort_index(axis=1)
        .map(lambda cell: f"{cell:.8g}" if isinstance(cell, int | float) else cell)
        .to_csv(index=False)
        for name, table in tables.items()
        if len(table)
    }


def _replace(setting: Setting, tables: dict[str, pd.DataFrame]) -> None:
    """Also where the run has no such table: old rows must not stand beside new scores."""
    for name in dict.fromkeys([*_rows_of(setting, tables), *setting.tables]):
        _replace_rows(tables, name, setting.key, setting.tables.get(name, pd.DataFrame()))


def _replace_rows(
    tables: dict[str, pd.DataFrame], name: str, key: Mapping[str, Any], rows: pd.DataFrame
) -> None:
    old = tables.get(name, pd.DataFrame())
    kept = old.drop(where(old, **key).index) if len(old) else old
    parts = [part for part in (kept, rows) if len(part)]
    tables[name] = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _write(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        plain, packed = (folder / "tables" / f"{name}{end}" for end in (".csv", ".csv.gz"))
        path, other = (packed, plain) if name.endswith(_COMPRESSED) else (plain, packed)
        if len(table):
            write_table(_in_order(name, table), path)
        else:
            path.unlink(missing_ok=True)
        other.unlink(missing_ok=True)
    for record in folder.glob("runs/run-*.json"):
        if record.stem not in set(tables["runs"]["run"]):
            record.unlink()


def _in_order(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """By setting, so that figures do not depend on the order of publishing."""
    if kind_of(name) == "variant":
        return table.sort_values("variant", key=lambda v: v.replace("base", ""), kind="stable")
    columns = _ORDER if kind_of(name) == "study" else ("setting" if name == "runs" else "dataset",)
    return table.sort_values(list(columns), key=_models_in_order, kind="stable")


def _models_in_order(column: pd.Series) -> pd.Series:
    ranks = {model: rank for rank, model in enumerate(families())}
    return column.map(ranks) if column.name == "model" else column
