"""replicates.csv: the values of every replicate of a study, without their intervals."""

from collections.abc import Iterator, Sequence
from math import nan

import pandas as pd

from contrashift.evaluation.design import JUDGE_COLUMNS, STUDY
from contrashift.evaluation.study import Tables

# By table, the columns that tell its rows apart within a study.
ROW_KEYS = {
    "explanations": ["method", "metric", "size"],
    "summary": ["method", "metric"],
    "controls": ["control"],
    "comebacks": ["method"],
    "masking": ["method", "metric"],
    "mlp_sensitivity": ["method", "metric", "liked_by", "steps", "eta"],
}
TIMES = ["median_seconds", "p10_seconds", "p90_seconds"]

# The columns that name a study, whatever its variant.
SETTING = ["dataset", "model", "factors", "seed", *JUDGE_COLUMNS]
_COLUMNS = [
    *(*STUDY, "replicate", "base_seed", "source", "method"),
    *("metric", "size", "control", "liked_by", "steps", "eta", "value", *TIMES, "users"),
]


def replicate_values(replicates: Sequence[Tables]) -> pd.DataFrame:
    """The rows of replicates.csv. `seed` names the study, and `base_seed` trained each model."""
    names = replicates[0]["studies"][STUDY]
    parts = [
        rows.assign(source=name, replicate=number, base_seed=tables["studies"]["seed"].iloc[0])
        for number, tables in enumerate(replicates, 1)
        for name, rows in _values(tables)
        if len(rows)
    ]
    return (
        pd.concat(parts, ignore_index=True)
        .merge(names, "left", "variant")
        .reindex(columns=_COLUMNS)
    )


def user_means(scores: pd.DataFrame) -> pd.DataFrame:
    """Both metrics' means over the sizes, for the rows of `user_scores` that have both."""
    metrics = ("m_contra", "counterfactual")
    return pd.DataFrame(
        {m: scores.filter(regex=rf"^{m}_\d").mean(axis=1) for m in metrics}
    ).dropna()


def _values(tables: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, keys in ROW_KEYS.items():
        if len(tables.get(name, ())):
            rows = tables[name][["variant", *keys, "value"]].assign(users=_counted(tables[name]))
            if name in ("explanations", "summary"):
                rows = rows.assign(size=rows["size"].astype(str) if "size" in rows else "mean")
            yield name, rows
    yield "timings", tables["timings"][["variant", "method", *TIMES]]
    yield "tuning", pd.DataFrame(_tuning(tables["tuning"]))
    yield "tuning", pd.DataFrame(_tried(tables["tuning"]))
    notes = tables["diagnostics"][["variant", "method", "note", "value"]]
    yield "diagnostics", notes.rename(columns={"note": "metric"})
    yield "user_scores", pd.DataFrame(_correlations(tables["user_scores"]))


def _counted(table: pd.DataFrame) -> pd.Series | float:
    """The number of users behind each value, where the table has it."""
    return table["users"] - table.get("users_left_out", 0) if "users" in table else nan


def _tuning(tuning: pd.DataFrame) -> Iterator[dict[str, object]]:
    """How many users tuning could count, and whether it chose the costly kind of influence."""
    for row in tuning[tuning["chosen"]].to_dict("records"):
        names = {"variant": row["variant"], "method": row["method"]}
        yield names | {"metric": "users_counted", "value": row["users_counted"]}
        if row["method"] == "influence":
            yield names | {"metric": "all_parameters", "value": float(row["scope"] == "all")}


def _tried(tuning: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The best M_contra and the times over the options tried; for influence, by scope."""
    for (variant, method), own in tuning.groupby(["variant", "method"], sort=False):
        kinds = {"tried": own}
        if method == "influence":
            kinds = {f"tried_{scope}": rows for scope, rows in own.groupby("scope")}
        for metric, rows in kinds.items():
            times = dict(zip(TIMES, rows["seconds"].quantile([0.5, 0.1, 0.9]), strict=True))
            names = {"variant": variant, "method": method, "metric": metric}
            yield names | {"value": rows["value"].max()} | times


def _correlations(scores: pd.DataFrame) -> Iterator[dict[str, object]]:
    for (variant, method), own in scores.groupby(["variant", "method"], sort=False):
        value = user_means(own).corr().to_numpy()[0, 1]
        yield {"variant": variant, "method": method, "metric": "correlation", "value": value}
