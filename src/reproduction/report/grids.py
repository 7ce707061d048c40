"""The tables of the report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from contrashift.report.leaderboard.board import SUFFIXES, Board, board
from contrashift.report.names import dataset_label, study_label
from contrashift.report.page import BLANK, Grid, estimate, first_estimate
from contrashift.report.results import STUDY, Results, distinct, groups, records, where
from reproduction.completion.claims import usual_fraction
from reproduction.names import completion_label


def headline_grids(
    results: Results, studies: Sequence[Mapping[str, Any]], longer: bool = False
) -> Iterator[Grid]:
    """The methods against the studies, on each metric: for first place, or each `longer` list."""
    for top in sorted({s["list_length"] for s in studies if (s["list_length"] > 1) == longer}):
        shown = [board(results, study) for study in studies if study["list_length"] == top]
        size, of_list = max(each.sizes[-1] for each in shown), f", top {top}" if longer else ""
        title = f"M_contra, mean over the sizes{of_list} (%)"
        yield _side_by_side(results, title, shown, "m_contra_mean")
        title = f"Counterfactual metric at size {size}{of_list} (%)"
        yield _side_by_side(results, title, shown, f"counterfactual_{size}")


def _estimates(board: Board, column: str) -> dict[Any, dict[Any, Any]]:
    """`value`, `ci_low` and `ci_high`, by method."""
    names = {column + suffix: key for key, suffix in SUFFIXES.items()}
    rows = board.rows.set_index("method").reindex(columns=list(names))
    return rows.rename(columns=names).to_dict("index")


def _side_by_side(results: Results, title: str, boards: Sequence[Board], column: str) -> Grid:
    """One column of each study's leaderboard, with the best method over all studies first."""
    estimates = [_estimates(each, column) for each in boards]
    values = pd.DataFrame([{m: row["value"] for m, row in own.items()} for own in estimates])
    # Each study's own level is taken out, or a method would gain by missing a hard study.
    means = values.sub(values.mean(axis=1), axis=0).mean()
    rows = [
        [
            results.label(method),
            *(estimate(own[method]) if method in own else BLANK for own in estimates),
        ]
        for method in means.sort_values(ascending=False, kind="stable").index
    ]
    sizes = []
    for facts in (each.facts for each in boards):
        left_out = facts["users_left_out"] if column == "m_contra_mean" else 0
        counts = [facts["subsets"], facts.get("replicates", 1)]
        sizes.append(f"{facts['users']} ({facts['users'] - left_out}) × {counts[0]} × {counts[1]}")
    labels = [study_label(each.study) for each in boards]
    return Grid(
        title, ["Method", *labels], [*rows, ["Users (counted) × subsets × replicates", *sizes]]
    )


def masking_grid(results: Results, studies: Sequence[Mapping[str, Any]]) -> Grid:
    rows = []
    for study in studies:
        if len(own := results.rows("masking", **study)):
            own = own[own["method"].isna()]
            shares = [first_estimate(where(own, metric=m)) for m in ("agreement", "among_changes")]
            correlation = first_estimate(where(own, metric="rank_correlation"), 2)
            rows.append([study_label(study), *shares, correlation])
    columns = [
        "Setting",
        "Same outcome (%)",
        "Among changes (%)",
        "Rank correlation of the methods",
    ]
    return Grid("Masking the history, against retraining", columns, rows)


def sharing_grid(results: Results) -> Grid:
    rows = []
    for study, own in groups(results["sharing"], *STUDY):
        gaps = where(own, metric="m_contra_difference").dropna(subset="value")
        largest = records(gaps.loc[gaps["value"].abs().nlargest(1).index])
        rows.append(
            [
                study_label(study),
                *(f"{n:.0f}" for n in distinct(own, "largest_group")),
                str(own["users"].max()),
                *(
                    first_estimate(where(own, metric=metric))
                    for metric in ("agreement", "among_changes")
                ),
                next((f"{estimate(r)}, {results.label(r['method'])}" for r in largest), BLANK),
            ]
        )
    columns = ["Setting", "Users a model", "Users checked", "Same outcome (%)", "Among changes (%)"]
    return Grid(
        "Sharing a retraining, against retraining alone",
        [*columns, "Largest move of M_contra"],
        rows,
    )


def timings_grid(results: Results, studies: Sequence[Mapping[str, Any]]) -> Grid:
    table = results["timings"]
    methods, rows = distinct(table, "method"), []
    for study in studies:
        own = where(table, **study)
        times = {
            row["method"]: f"{_ms(row['median_seconds'])} (+{_ms(row['setup_seconds'])})"
            for row in records(own)
        }
        rows.append([study_label(study), *(times.get(method, BLANK) for method in methods)])
    title = "Median CPU ms an explanation (and once a model, with loading)"
    return Grid(title, ["Setting", *map(results.label, methods)], rows)


def benchmarks_grid(results: Results) -> Grid:
    rows = [
        [str(row[name]) for name in ("task", "dataset", "setting", "peer")]
        + [f"{row['seconds']:.3g}", f"{row['peer_seconds']:.3g}", f"{row['ratio']:.1f}×"]
        for row in records(results["benchmarks"])
        if pd.notna(row["ratio"])
    ]
    columns = ["Task", "Data", "Setting", "Peer", "Seconds", "Peer's seconds", "Ratio"]
    return Grid("Benchmarks", columns, rows)


def mlp_grid(results: Results) -> Grid:
    rows = []
    for key, cells in groups(results["mlp_selection"], "dataset", "model", "chosen_among"):
        chosen, best = (
            "{validation_rmse:.4f} ({factors} factors, rate {learning_rate:g})".format(**row)
            for part in (where(cells, chosen=True), cells.nsmallest(1, "validation_rmse"))
            for row in records(part)
        )
        among = f"{cells['eligible'].sum()} of {len(cells)}"
        rows.append([study_label(key), among, chosen, best])
    return Grid("The MLP's validation RMSE", ["Setting", "Chosen among", "Chosen", "Best"], rows)


def smallest_grid(results: Results) -> Grid:
    metrics = {
        "found": "Found (%)",
        "confirmed": "Of those, confirmed (%)",
        "confirmed_as_predicted": "At the predicted size or less (%)",
        "median_size": "Median size",
    }
    rows = [
        [study_label(study), *(first_estimate(where(own, metric=metric)) for metric in metrics)]
        for study, own in groups(results["smallest_summary"], *STUDY)
    ]
    return Grid("Smallest explanations", ["Setting", *metrics.values()], rows)


def errors_grid(results: Results) -> Grid:
    rows = []
    for key, own in groups(results["completion"], "dataset"):
        fraction = usual_fraction(own)
        cells = [
            first_estimate(where(own, fraction=fraction, metric=metric, method=method), 4)
            for metric in ("rmse", "mae")
            for method in ("sc", "uc")
        ]
        rows.append([dataset_label(key["dataset"]), f"{fraction:g}", *cells])
    columns = ["Data", "Training fraction", "SC RMSE", "UC RMSE", "SC MAE", "UC MAE"]
    return Grid("Error on held-out ratings", columns, rows)


def lists_grid(results: Results) -> Grid:
    counts = {
        "users": "Users",
        "distinct_rankings": "Distinct rankings",
        "distinct_items": "Distinct items listed",
        "median_item_ratings": "Median ratings of a listed item",
    }
    rows = [
        [dataset_label(row["dataset"]), completion_label(row["method"])]
        + [f"{row[name]:,.0f}" for name in counts]
        for row in records(results["completion_lists"])
        if pd.notna(row.get("distinct_rankings"))
    ]
    return Grid("How personal the top-10 lists are", ["Data", "Method", *counts.values()], rows)


def tensors_grid(results: Results) -> Grid:
    rows = [
        [
            dataset_label(row["dataset"]),
            completion_label(row["method"]),
            row["model"],
            estimate(row, 3),
        ]
        for row in records(results.rows("completion_tensors", metric="rmse"))
    ]
    return Grid("User × item × context", ["Data", "Method", "Model", "RMSE"], rows)


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f}"
