"""Does the Contra+ paper reproduce? A few plain sentences, with their numbers from the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from contrashift.report.claim import CONTRA_PLUS, Claim, tally
from contrashift.report.names import dataset_label, listed, span
from contrashift.report.results import Results, distinct, records
from contrashift.studies.contra.claims.judging import on_papers_data, without_thin_intervals
from contrashift.studies.contra.paper import BASELINES, CONTROL, MLP, RELU_MLP, SVD
from contrashift.studies.contra.readings import Reading


def contra_answer(results: Results, claims: Sequence[Claim]) -> list[str]:
    """Empty if the run has none of the paper's studies."""
    svd, mlp = on_papers_data(results, SVD), on_papers_data(results, MLP)
    sentences = [*_on_svd(results, svd), *_what_it_turns_on(results, svd), *_on_mlp(results, mlp)]
    return [tally(claims, CONTRA_PLUS), *sentences] if sentences else []


def _on_svd(results: Results, reading: Reading) -> Iterator[str]:
    if said := _against(results, reading, BASELINES, "m_contra"):
        datasets = listed([dataset_label(study["dataset"]) for study in reading.studies(results)])
        yield f"On M_contra, with SVD as the paper prints it ({datasets}), Contra+ {said}."
    if said := _against(results, reading, ["influence"], "counterfactual"):
        yield f"On the counterfactual metric it {said}."


def _what_it_turns_on(results: Results, reading: Reading) -> Iterator[str]:
    rows = reading.rows(results, "comebacks")
    if len(rows) and len(shares := rows.loc[rows["method"].isna(), "value"].dropna()):
        barred = _against(
            results, replace(reading, removed_may_return=False), ["influence"], "m_contra"
        )
        yield (
            "The result turns on whether a removed item may be recommended again: that is "
            f"{span(shares, '.0f')}% of all changes."
            + (f" With removed items barred, on M_contra Contra+ {barred}." if barred else "")
        )
    if said := _against(results, reading, [CONTROL], "m_contra"):
        yield f"As printed, it {said}, a control that never looks at the recommendation."


def _on_mlp(results: Results, reading: Reading) -> Iterator[str]:
    relu = replace(reading, model=RELU_MLP, removed_may_return=False)
    own, placebo = (relu.rows(results, "controls", control=c) for c in ("own_subset", "placebo"))
    if len(own) and len(placebo):
        yield (
            f"On an ordinary ReLU network, removing the user's own ratings changes "
            f"{span(own['value'], '.0f')}% of recommendations, and removing another user's "
            f"{span(placebo['value'], '.0f')}%."
        )
    if said := _against(results, reading, BASELINES, "m_contra"):
        datasets = listed([dataset_label(study["dataset"]) for study in reading.studies(results)])
        yield f"On an MLP trained with our smooth recipe ({datasets}), on M_contra it {said}."


def _against(
    results: Results, reading: Reading, baselines: Sequence[str] | dict[str, str], metric: str
) -> str:
    rows = reading.rows(results, "comparisons", method=reading.method, metric=metric, size="mean")
    rows = without_thin_intervals(rows, results["summary"])
    present = [name for name in baselines if name in distinct(rows, "baseline")]
    return "; ".join(
        _standing(rows[rows["baseline"] == name], BASELINES.get(name, name)) for name in present
    )


def _standing(rows: pd.DataFrame, name: str) -> str:
    """Data sets are named where they differ."""
    by_verb: dict[str, list[dict[str, float]]] = {}
    for row in records(rows):
        verb = (
            "leads"
            if row["ci_low"] > 0
            else "trails"
            if row["ci_high"] < 0
            else "cannot be told from"
        )
        by_verb.setdefault(verb, []).append(row)
    clauses: list[str] = []
    for verb, own in by_verb.items():
        where = f" on {listed([dataset_label(str(row['dataset'])) for row in own])}" * (
            len(by_verb) > 1
        )
        points = span([row["value"] for row in own], "+.1f")
        clauses.append(f"{verb} {'it' if clauses else name}{where} ({points} points)")
    return listed(clauses)
