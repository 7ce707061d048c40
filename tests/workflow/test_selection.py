"""The steps that choose a model's settings on a validation split, and that time the engines."""

import os

import pytest

from step import Job

import choose
import selection_table
import time_against_peers
from contrashift import formats
from contrashift.models.mlp import MlpSettings
from contrashift.models.registry import train_model
from contrashift.tables import read_table
from reproduction.selection.mlp import Curve
from tests.workflow.runs import TINY, Run


def test_choice_and_table_agree_on_the_best_eligible_cell(planted, tmp_path):
    grid = {4: [1.0, 0.95], 8: [1.0, 0.9, 0.93], 16: [0.8]}
    paths = [tmp_path / f"{factors}_0.01.json" for factors in grid]
    for path, (factors, rmse) in zip(paths, grid.items(), strict=True):
        Curve(MlpSettings(factors, seed=5, epochs=60), rmse).save(path)
    asked = {
        "cells": [path.stem for path in paths],
        "eligible": ["4_0.01", "8_0.01"],
        "device": "cpu",
    }
    outputs = {"choice": [tmp_path / "choice.json"], "table": [tmp_path / "table.csv"]}
    job = Job({}, outputs, asked, {"dataset": "planted", "model": "mlp"}, {"grid": tmp_path})
    choose.main(job)
    selection_table.main(job)
    settings = formats.CHOICE.load_json(tmp_path / "choice.json")["settings"]
    table = read_table(tmp_path / "table.csv")
    assert (settings["factors"], settings["epochs"]) == (8, 2)
    assert train_model("mlp", planted, settings | {"seed": 1}).settings == settings | {"seed": 1}
    assert table[["eligible", "chosen"]].sum(axis=1).tolist() == [1, 2, 0]
    assert table["validation_rmse"].tolist() == [0.95, 0.9, 0.8]


@pytest.mark.slow
def test_the_benchmark_writes_its_ratio(planted, tmp_path, monkeypatch):
    planted.save(tmp_path / "planted.npz")
    settings = {"cases": [{"dataset": "planted", "factors": 8}], "epochs": 1, "batch_size": 256}
    monkeypatch.setattr("os.environ", dict(os.environ))
    inputs, outputs = {"prepared": [tmp_path / "planted.npz"]}, {"table": [tmp_path / "mlp.csv"]}
    time_against_peers.main(Job(inputs, outputs, {"tasks": {"mlp": settings}}, {"task": "mlp"}))
    row, *_ = read_table(tmp_path / "mlp.csv").to_dict("records")
    assert list(row) == ["task", "dataset", "setting", "peer", "seconds", "peer_seconds", "ratio"]
    assert row["ratio"] == pytest.approx(row["peer_seconds"] / row["seconds"])


@pytest.mark.slow
def test_the_benchmarks_target_collects_every_task(tmp_path):
    run, tasks = (
        Run(tmp_path / "run", TINY),
        ["svd", "explainers", "bpr", "ease", "mlp", "completion"],
    )
    for task in tasks:
        (run.results / "benchmarks" / task).mkdir(parents=True)
        (run.results / "benchmarks" / task / "benchmarks.csv").write_text(f"task,ratio\n{task},2\n")
    run.finish("benchmarks", "--allowed-rules", "benchmarks", "settings")
    assert read_table(run.results / "tables/benchmarks.csv")["task"].tolist() == tasks
