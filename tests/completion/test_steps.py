"""The branch's steps, one after another, on data that the paper did not foresee."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from step import Job

import completion_checks
import completion_errors
import completion_shift
import completion_tables as joining
import completion_three_way
from contrashift.data.ratings import Ratings
from contrashift.tables import read_table
from planning.completion import completion_tables, tensor_source
from reproduction.report.drawing import draw_figures
from reproduction.report.figures import figure_names
from reproduction.tables import Tables, contents_of

METHODS = {"svd_factors": 8, "puresvd_rank": 8, "seed": 0}
SHIFT = {"amount": 1, "top_n": [1, 5], "featured_users": {}, "max_users": 2}
SECTION = {"datasets": ["007"], "shift": {"skip_datasets": []}, "tensors": {"datasets": ["x"]}}


def run_branch(ratings, folder):
    ratings.save(path := folder / "ratings.npz")
    names = ["completion_datasets", "theorems", "completion_lists", "shift_users", "shift_changes"]
    parts = [folder / "007" / f"{name}.csv" for name in ["completion_splits-0.5", *names]]
    parts += [
        folder / "depaulmovie" / f"{n}.csv" for n in ("completion_tensors", "theorems-tensor")
    ]
    settings = {"methods": METHODS, "shift": SHIFT, "repeats": 2, "tensor_fraction": 0.8}
    names = ["splits", "description", "theorems", "lists", "users", "changes"]
    outputs = {name: [part] for name, part in zip(names, parts, strict=False)}
    job = Job({"ratings": [path]}, outputs, settings, {"dataset": "007", "fraction": "0.5"})
    for script in (completion_errors, completion_checks, completion_shift):
        script.main(job)
    outputs = {"errors": [parts[6]], "theorems": [parts[7]]}
    completion_three_way.main(Job({"source": []}, outputs, settings, {"dataset": "depaulmovie"}))
    joining.main(Job({"parts": parts}, {"tables": [folder / "tables" / "completion.csv"]}))
    return {
        Path(t).stem: read_table(Path(t)) for t in completion_tables(SECTION, folder / "tables")
    }


@pytest.mark.slow
def test_what_does_not_apply_is_said_in_every_table_and_still_drawn(planted, tmp_path):
    tables = run_branch(replace(planted, values=(planted.values - 3) * 50), tmp_path)
    for name in ("completion", "completion_gaps", "theorems", "completion_lists", "shift"):
        uc = tables[name].query("method == 'uc'")
        assert len(uc) and uc["note"].str.contains("UC needs positive").all()
    assert tables["completion"].query("method != 'uc'")["value"].between(20, 400).all()
    assert tables["shift"].query("method == 'sc'")["note"].str.contains("no user's highest").all()
    assert tables["completion_tensors"]["note"].str.startswith("not run").all()
    results = Tables.in_folder(tmp_path / "tables")
    drawn = [
        tmp_path / f"{name}.png" for name in figure_names(results.names(), contents_of(results))
    ]
    draw_figures(results, drawn)
    assert len(drawn) == 3
    assert all(png.is_file() and png.with_suffix(".pdf").is_file() for png in drawn)


def test_two_equal_ratings_are_enough_to_run(tmp_path):
    tables = run_branch(
        Ratings(np.arange(2), np.arange(2), np.ones(2), ("a", "b"), ("x", "y")), tmp_path
    )
    assert tables["completion"]["note"].str.contains("no held-out entry").all()


def test_depaulmovie_is_used_only_where_it_is(tmp_path):
    config, file = {"data_folder": str(tmp_path)}, tmp_path / "depaulmovie" / "ratings.txt"
    assert tensor_source(config, "depaulmovie") == []
    file.parent.mkdir()
    file.touch()
    assert tensor_source(config, "depaulmovie") == [str(file)]


@pytest.mark.parametrize(("datasets", "planned"), [(["planted"], True), ([], False)])
@pytest.mark.slow
def test_an_empty_list_switches_the_branch_off(tmp_path, datasets, planned):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"completion": {"datasets": datasets}}))
    snakefile = Path(__file__).parents[2] / "Snakefile"
    command = ["snakemake", "completion", "-n", "-s", snakefile, "--configfile", "mine.yaml"]
    plan = subprocess.run(
        [sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert ("completion_figures" in plan.stdout + plan.stderr) == planned
