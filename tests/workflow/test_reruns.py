"""A change redoes what depends on it, and nothing else."""

import hashlib
import json
import os
import socket
import subprocess
import time

import numpy as np
import yaml

from runtime.record import without_folders
from tests.workflow.runs import ROOT

DRAWING = {"preprocess", "sample"}
TRAINING = {"train", "retrain"}
EXPLAINING = {"tune", "explain", "retrain_explained", "score", "collect", "record"}


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def redone(run):
    """Which of the rules named above would run."""
    return set(run.would_run("record")) & (DRAWING | TRAINING | EXPLAINING)


def test_a_touch_a_checkout_and_unrelated_edits_redo_nothing(checked_out):
    run, source = checked_out, checked_out.checkout / "src/contrashift"
    assert (run.results / "data/own.npz").stat().st_size > 10**6
    # Each file becomes newer than all that was made from it.
    files = [run.folder / "my ratings.csv", *run.results.rglob("*.*")]
    for age, path in enumerate(sorted(files, key=lambda each: each.stat().st_mtime)):
        os.utime(path, (time.time() - age,) * 2)
    append(source / "models/svd/kernel.py", "# A comment.\n")
    append(run.checkout / "workflow/scripts/retrain.py", "# A comment.\n")
    append(source / "models/mlp/step.py", "EDITED = True\n")
    append(source / "models/svd/cuda_kernel.py", "EDITED = True\n")
    append(source / "report/style.py", "EDITED = True\n")

    assert run.would_run("record") == {}


def test_a_checkout_with_spaces_in_its_path_runs_a_step(checked_out):
    (tuned,) = checked_out.results.glob("studies/*/*/tuned.json")
    chosen = tuned.read_text()
    tuned.unlink()
    (checked_out.results / "run.json").unlink()

    checked_out.finish(tuned.relative_to(checked_out.folder))

    assert tuned.read_text() == chosen
    # A run that stops short of the tables is recorded too, and this copy is no repository.
    assert json.loads((checked_out.results / "run.json").read_text())["commit"] is None


def test_the_record_names_the_commit_and_says_if_files_differ_from_it(checked_out):
    git = ["git", "-C", checked_out.checkout, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for command in (["init"], ["add", "Snakefile"], ["commit", "-m", "First"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    append(checked_out.checkout / "Snakefile", "# A comment.\n")

    checked_out.finish("record", "--force")

    record = json.loads((checked_out.results / "run.json").read_text())
    assert (record["commit"], record["dirty"]) == (commit, True) and len(commit) >= 40


def test_an_edit_to_the_reader_redoes_the_data_only_if_it_reads_them_otherwise(checked_out):
    prepare = checked_out.checkout / "src/contrashift/data/prepare.py"
    append(prepare, 'HINT = "another wording"\n')
    assert checked_out.would_run("record") == {}
    append(
        prepare,
        "_prepare = prepare\n"
        "def prepare(*given):\n"
        "    ratings = _prepare(*given)\n"
        "    return replace(ratings, values=ratings.values[::-1])\n",
    )
    assert redone(checked_out) == DRAWING | TRAINING | EXPLAINING


def test_an_edit_to_the_engine_retrains(checked_out):
    append(checked_out.checkout / "src/contrashift/models/svd/kernel.py", "EDITED = True\n")
    assert redone(checked_out) == TRAINING | EXPLAINING


def test_a_models_setting_retrains(run):
    assert redone(run.configured(svd={"learning_rate": 0.02})) == TRAINING | EXPLAINING


def test_new_data_redoes_everything(run):
    append(run.folder / "my ratings.csv", "1,new,5\n")
    assert redone(run) == DRAWING | TRAINING | EXPLAINING


def test_new_explainers_repeat_no_subset(checked_out):
    (checked_out.folder / "mine.py").write_text("def first(case):\n    return case.ratings\n")
    append(checked_out.checkout / "src/contrashift/explain/registry.py", "EDITED = True\n")
    run = checked_out.configured(methods=["contra", "margin"], explainers={"my": "mine.py:first"})
    assert redone(run) == EXPLAINING


def test_more_users_and_subsets_only_add_shards(run):
    before = run.shards()
    larger = run.configured(users=4, subsets=5)

    larger.finish("retrainings")

    after = larger.shards()
    assert before.items() <= after.items()
    assert {f"{path.parent.name}/{path.stem}" for path in after.keys() - before.keys()} == {
        "subsets/users0-1_numbers4-4",
        "subsets/users2-4_numbers4-4",
        "subsets/users5-5_numbers0-4",
        "controls/users5-5_numbers0-2",
    }


def test_another_name_leaves_the_results_alone(run):
    before = {path: path.stat().st_mtime_ns for path in run.results.rglob("*")}
    other = run.configured(name="other", svd={"learning_rate": 0.02})

    other.finish("results/other/models/own/svd-32-seed0/model.npz")

    assert (other.results / "data/own.npz").exists()
    assert {path: path.stat().st_mtime_ns for path in run.results.rglob("*")} == before


def test_each_preset_has_a_name_of_its_own():
    configs = [ROOT / "config.yaml", *ROOT.glob("workflow/presets/*.yaml")]
    assert len({yaml.safe_load(path.read_text("utf-8"))["name"] for path in configs}) == len(
        configs
    )


def test_the_record_describes_the_run_and_names_no_place(finished):
    text = (finished.results / "run.json").read_text()
    record = json.loads(text)
    checksum = hashlib.sha256((finished.folder / "my ratings.csv").read_bytes()).hexdigest()

    assert record["config"]["subsets"] == 4
    assert record["config"]["protocol"]["removed_fraction"] == 0.1
    assert record["data"]["own"]["files"] == {"my ratings.csv": checksum}
    assert record["packages"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] == os.cpu_count()
    assert '"/' not in text
    assert f'"{socket.gethostname()}"' not in text


def test_the_record_cuts_paths_to_their_names():
    config = {"data_folder": "/home/me/data", "explainers": {"my": "~/code/my.py:rank"}, "n": [1]}
    public = {"data_folder": "data", "explainers": {"my": "my.py:rank"}, "n": [1]}
    assert without_folders(config) == public
