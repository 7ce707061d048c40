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
from contrashift.models.registry import families
from contrashift.report.results import distinct, groups, records, where
from contrashift.tables import write_table
from reproduction.publishing.results_versions import version_of
from reproduction.publishing.settings import Setting, kind_of, published_settings
from reproduction.tables import Tables, differing_keys

Frames = Mapping[str, pd.DataFrame]

# Rows for single users, pairs of methods or the cells of a search are most of the bytes.
_COMPRESSED = (
    *("user_scores", "smallest", "examples", "shift_users", "tuning", "grid", "replicates"),
    *("comparisons", "contingency", "mlp_sensitivity", "transfer"),
)
_ORDER = {"study": ["dataset", "model", "factors", "seed"], "runs": ["setting"]}

_log = logging.getLogger(__name__)


def publish(
    settings: Sequence[Setting],
    record: Mapping[str, Any],
    folder: Path,
    force: bool = False,
    drop_other_code: bool = False,
) -> list[str]:
    """Merge the settings into `folder`, and return the labels of those that changed.

    With `drop_other_code`, the settings of another results version are dropped first.
    """
    stored = Tables.in_folder(folder / "tables")
    tables = {name: stored[name] for name in stored.names() if name not in ("claims", "pooled")}
    run = f"run-{hashlib.sha256(json.dumps(record).encode()).hexdigest()[:12]}"
    of_other_version = {
        row["setting"]
        for row in records(stored["runs"])
        if row["results_version"] != version_of(record, row["branch"])
    }
    for old in published_settings(stored) if drop_other_code else []:
        if old.label in of_other_version:
            _replace(tables, old, made_by=[])
            _log.warning("dropped %s, which has another results version", old.label)
    changed, kept = [], set()
    for setting in map(_without_bulk, settings):
        before, model = (
            _rows_of(setting, tables),
            (setting.key["dataset"], setting.key.get("model")),
        )
        follows_study = setting.kind == "mlp_selection" and model in kept
        why = "its study was kept" if follows_study else _why_keep(setting, before)
        if why and not force:
            _log.warning("kept the published %s, since %s", setting.label, why)
            kept.add(model)
        elif setting.label in of_other_version or _as_text(before) != _as_text(setting.tables):
            version = version_of(record, setting.branch)
            row = {"run": run, "branch": setting.branch, "results_version": version}
            _replace(tables, setting, made_by=[{"setting": setting.label} | row])
            changed.append(setting.label)
    if changed or (drop_other_code and of_other_version):
        formats.RUN.save_json(folder / "runs" / f"{run}.json", record)
        _write(tables, folder)
    return changed


def published_runs(folder: Path) -> list[tuple[dict[str, Any], list[str]]]:
    """Each run's record, oldest first, with the settings that it made."""
    runs = [
        (formats.RUN.load_json(folder / "runs" / f"{key['run']}.json"), rows["setting"].tolist())
        for key, rows in groups(Tables.in_folder(folder / "tables")["runs"], "run")
    ]
    return sorted(runs, key=lambda run: run[0]["date"])


def _why_keep(setting: Setting, published: Frames) -> str | None:
    """The reason, if there is one, why the setting's `published` rows should not be replaced."""
    if setting.kind == "completion":
        lost = [
            name
            for name, rows in published.items()
            if len(rows) > len(setting.tables.get(name, ()))
        ]
        # That table's length follows the outcome, not the size of the run.
        lost = [name for name in lost if name != "shift_changes"]
        return f"it has more rows in {', '.join(lost)}" if lost else None
    ours, theirs = (
        Tables({name.removeprefix("sensitivity_"): rows for name, rows in tables.items()})
        for tables in (setting.tables, published)
    )
    if _retrainings(ours) < _retrainings(theirs):
        return "it has more users × subsets × replicates"
    for key, choices in groups(theirs["protocol"], "variant"):
        if not len(own := ours.rows("protocol", **key)):
            return f"it also has the variant {key['variant']}"
        if differing := differing_keys(own, choices):
            return f"it was run with other {', '.join(differing)}"
    scored = distinct(ours["explanations"], "method")
    lost = [name for name in distinct(theirs["explanations"], "method") if name not in scored]
    return f"it also scores {', '.join(lost)}" if lost else None


def _retrainings(study: Tables) -> int:
    scores, replicates = study["explanations"], len(distinct(study["replicates"], "replicate")) or 1
    return replicates * max(scores["users"] * scores["subsets"], default=0)


def _without_bulk(setting: Setting) -> Setting:
    """Drop the rows that no claim needs: single users and sizes, and the printed indicator."""
    scored = Tables(setting.tables)["studies"]
    longer = scored[scored["list_length"] > 1]
    trimmed = distinct(
        scored if len(longer) and not scored["as_printed"].any() else longer, "variant"
    )
    tables = dict(setting.tables)
    for name, table in tables.items() if trimmed else []:
        is_bulk = pd.Series(name == "user_scores", table.index)
        if name == "comparisons":
            is_bulk |= table["size"] != "mean"
        if "metric" in table:
            is_bulk |= table["metric"] == "m_contra_literal"
        tables[name] = table[~(is_bulk & table["variant"].isin(trimmed))]
    return replace(setting, tables=tables)


def _rows_of(setting: Setting, tables: Frames) -> dict[str, pd.DataFrame]:
    own = {name: rows for name, rows in tables.items() if kind_of(name) == setting.kind}
    return {name: where(rows, **setting.key) for name, rows in own.items()}


def _as_text(tables: Frames) -> dict[str, str]:
    """The tables in a form that stacking with other settings does not alter, for comparing them."""
    return {
        name: table.dropna(axis=1, how="all")
        .sort_index(axis=1)
        .map(lambda cell: f"{cell:.8g}" if isinstance(cell, int | float) else cell)
        .to_csv(index=False)
        for name, table in tables.items()
        if len(table)
    }


def _replace(
    tables: dict[str, pd.DataFrame], setting: Setting, made_by: list[dict[str, Any]]
) -> None:
    """Replace a setting's rows, also in tables that it now lacks, and its row of runs.csv."""
    old = _rows_of(setting, tables)
    if "runs" in tables:
        old["runs"] = where(tables["runs"], setting=setting.label)
    for name, rows in old.items():
        tables[name] = tables[name].drop(rows.index)
    for name, rows in {**setting.tables, "runs": pd.DataFrame(made_by)}.items():
        if len(rows):
            kept = [tables[name]] if len(tables.get(name, ())) else []
            tables[name] = pd.concat([*kept, rows], ignore_index=True)


def _write(tables: Frames, folder: Path) -> None:
    """Write the published tables, and delete the empty ones and the records that none names."""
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
    """The rows sorted by setting, so that figures do not depend on the order of publishing."""
    if kind_of(name) == "variant":
        return table.sort_values("variant", key=lambda v: v.replace("base", ""), kind="stable")
    ranks = {model: rank for rank, model in enumerate(families())}
    return table.sort_values(
        _ORDER.get(kind_of(name), ["dataset"]),
        key=lambda column: column.map(ranks) if column.name == "model" else column,
        kind="stable",
    )
