"""Small result tables with known answers, in the columns that the workflow writes."""

from itertools import product

import pandas as pd
import pytest

from contrashift.report.catalogue import SCORE_TABLES
from contrashift.tables import write_table

SIZES = (1, 2, 3, 5)
METRICS = ("m_contra", "m_contra_literal", "counterfactual")
RANKINGS = ("contra", "contra-rating")
BASELINES = ("random", "similarity", "influence", "blind")


def _around(value, half=1.0):
    return {"value": value, "ci_low": value - half, "ci_high": value + half}


def _study_tables(
    gap=lambda **cell: 5, score=20, users=100, title="Fargo", stars="4", own=(), **names
):
    """`gap` gives Contra+ less a baseline, from the method, baseline, metric and size."""
    study = {
        "dataset": "ml-100k",
        "model": "svd",
        "factors": 32,
        "seed": 0,
        "variant": "as-printed",
    }
    size = {"users": users, "subsets": 100, "users_left_out": 0}
    methods = (*RANKINGS, *BASELINES, "replay-liked", *own)
    cells = [
        dict(zip(("method", "baseline", "metric", "size"), values, strict=True))
        for values in product(RANKINGS, BASELINES, METRICS, (*SIZES, "mean"))
    ]
    means = [
        {"method": method, "metric": metric, **_around(score), **size, "chance": 10}
        for method, metric in product(methods, METRICS)
    ]
    seconds = dict.fromkeys(("median_seconds", "p10_seconds", "p90_seconds", "setup_seconds"), 0.1)
    example = {"user": "007", "recommendation": title, "method": "contra", "rank": 1}
    rows = {
        "comparisons": [cell | _around(gap(**cell)) for cell in cells],
        "summary": means,
        "explanations": [row | {"size": k} for row in means for k in SIZES],
        "studies": [size | {"distinct_recommendations": 9, "data_items": 99}],
        "controls": [{"control": "placebo", **_around(7)}],
        "timings": [{"method": method, **seconds} for method in methods],
        "protocol": [
            {"key": "protocol.liked_stars", "choice": stars},
            {"key": "sizes", "choice": str(list(SIZES))},
        ],
        "examples": [
            example | {"title": title, "liked": True, "changed": True, "replacement": title}
        ],
    }
    tables = {n: pd.DataFrame([study | names | row for row in each]) for n, each in rows.items()}
    return dict.fromkeys(SCORE_TABLES, pd.DataFrame(columns=list(study))) | tables


@pytest.fixture
def study_tables():
    return _study_tables


@pytest.fixture
def stacked():
    def stack(*studies):
        names = dict.fromkeys(name for study in studies for name in study)
        return {
            n: pd.concat([s[n] for s in studies if n in s], ignore_index=True).infer_objects()
            for n in names
        }

    return stack


@pytest.fixture
def run_folder(tmp_path):
    """Writes studies as a run's jobs do, each into its own folder."""

    def write(name, *studies):
        for number, tables in enumerate(studies):
            for table, rows in tables.items():
                write_table(rows, tmp_path / name / "studies" / "d" / str(number) / f"{table}.csv")
        return tmp_path / name

    return write


@pytest.fixture
def record():
    machine = {"cpu": "A CPU", "cores": 2, "memory_gb": 8, "gpus": [], "system": "Linux"}
    facts = {"commit": "abc", "dirty": False, "date": "2026-01-01", "python": "3.11"}
    return {"config": {}, **facts, "packages": {}, "hardware": machine | {"nodes": []}, "data": {}}
