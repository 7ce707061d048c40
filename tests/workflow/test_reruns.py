"""A change redoes what depends on it, and nothing else."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest
import yaml

from contrashift import formats
from runtime.record import without_folders
from tests.workflow.runs import ROOT, assert_same_tables

pytestmark = pytest.mark.slow

SCORES = "results/tiny/tables/explanations.csv"
TRAINING = {"train", "sample", "retrain"}


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_touch_a_checkout_and_unrelated_edits_redo_nothing(checked_out):
    run, source = checked_out, checked_out.checkout / "src/contrashift"
    assert (run.results / "data/own.npz").stat().st_size > 10**6
    # Each file becomes newer than all that was made from it.
    files = [run.folder / "my ratings.csv", *run.results.rglob("*.*")]
    for age, path in enumerate(sorted(files, key=lambda each: each.stat().st_mtime)):
        os.utime(path, (time.time() - age,) * 2)
    append(source / "report/style.py", "EDITED = True\n")
    append(source / "cli/main.py", "EDITED = True\n")
    append(source / "../reproduction/completion/claims.py", "EDITED = True\n")
    append(run.checkout / "workflow/scripts/report_page.py", "EDITED = True\n")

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


def test_edits_that_change_no_result_retrain_nothing(checked_out, finished):
    run, source, before = (
        checked_out,
        checked_out.checkout / "src/contrashift",
        checked_out.stored(),
    )
    append(source / "models/svd/kernel.py", "# A comment.\n")
    assert "tune" in (jobs := run.would_run("record")) and not TRAINING & set(jobs)
    append(source / "data/ratings.py", 'HINT = "another wording"\n')

    run.finish("record")

    assert run.stored() == before
    assert_same_tables(run, finished)


def test_a_new_version_of_the_family_retrains(checked_out):
    family, before = (
        checked_out.checkout / "src/contrashift/models/svd/__init__.py",
        checked_out.shards(),
    )
    append(family, "import dataclasses\nFAMILY = dataclasses.replace(FAMILY, version=99)\n")
    checked_out.finish("retrainings")
    assert (
        len(checked_out.shards()) == len(before)
        and not checked_out.shards().items() & before.items()
    )


def test_without_snakemakes_folder_changed_settings_give_the_tables_of_a_fresh_run(run, tmp_path):
    changed = run.configured(
        svd={"learning_rate": 0.02}, protocol={"placebos": 1, "removed_fraction": 0.6}
    )
    fresh = changed.copied_to(tmp_path / "fresh")
    shutil.rmtree(fresh.results)
    shutil.rmtree(run.folder / ".snakemake")
    assert run.would_run("record") == {}
    for key in ("svd", "protocol"):
        assert run.configured(**{key: changed.config[key]}).would_run("record")["retrain"] == 3

    for each in (changed, fresh):
        each.finish("record")

    assert_same_tables(changed, fresh)


@pytest.mark.parametrize("stopped_at", ["settings/train/own/svd-32-seed0.json", "retrainings"])
def test_a_half_done_change_is_finished_whatever_times_a_copy_gave_the_files(run, stopped_at):
    before = (run.folder / SCORES).read_text()
    changed = run.configured(svd={"learning_rate": 0.01})
    changed.finish(stopped_at if stopped_at == "retrainings" else f"results/tiny/{stopped_at}")
    shutil.rmtree(run.folder / ".snakemake")
    ahead = time.time() + 600
    for path in run.results.rglob("*"):
        os.utime(path, (ahead, ahead))

    changed.finish(SCORES)

    header, _ = formats.MODEL.load(run.results / "models/own/svd-32-seed0/model.npz")
    assert header["settings"]["learning_rate"] == 0.01
    assert (run.folder / SCORES).read_text() != before


def test_a_copy_under_another_name_answers_for_its_own_files(run):
    other = run.configured(name="other")
    shutil.copytree(run.results, other.results)
    next(iter(other.shards())).unlink()
    assert other.would_run("retrainings")["retrain"] == 1


def test_a_smaller_study_retrains_no_more_than_it_needs(run):
    smaller, before = run.configured(users=1, svd={"learning_rate": 0.01}), run.shards()
    smaller.finish("retrainings")
    written = {path.stem for path, _ in smaller.shards().items() - before.items()}
    assert written == {"users0-1_numbers0-3", "users2-2_numbers0-3", "users2-2_numbers0-2"}


def test_new_data_redo_everything(run):
    append(run.folder / "my ratings.csv", "1,new,5\n")
    assert TRAINING | {"preprocess", "score"} <= set(run.would_run("record"))


def test_a_shard_that_is_damaged_or_lost_is_retrained_alone(run, finished):
    damaged, lost, kept = run.shards()
    written = run.shards()[kept]
    damaged.write_bytes(damaged.read_bytes()[:1000])
    lost.unlink()
    assert run.would_run(SCORES)["retrain"] == 2

    run.finish("record")

    assert run.shards()[kept] == written
    assert_same_tables(run, finished)


def test_an_own_explainer_repeats_no_subset_and_follows_what_it_imports(run):
    (run.folder / "mine.py").write_text(
        "from score import SIGN\ndef my(case): return SIGN * case.ratings"
    )
    run, before, tables = run.configured(explainers={"my": "mine.py:my"}), run.stored(), []
    assert not TRAINING & set(run.would_run(SCORES))
    for sign in ("1", "-1"):
        (run.folder / "score.py").write_text(f"SIGN = {sign}")
        run.finish(SCORES)
        tables.append((run.folder / SCORES).read_text())
    assert tables[0] != tables[1]
    assert before.items() < run.stored().items()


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

    other.finish("results/other/receipts/train/own/svd-32-seed0.json")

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
    assert record["config"]["protocol"]["removed_fraction"] == 0.5
    assert record["data"]["own"]["files"] == {"my ratings.csv": checksum}
    assert record["packages"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] == os.cpu_count()
    assert '"/' not in text
    assert f'"{socket.gethostname()}"' not in text


def test_the_record_cuts_paths_to_their_names():
    config = {"data_folder": "/home/me/data", "explainers": {"my": "~/code/my.py:rank"}, "n": [1]}
    public = {"data_folder": "data", "explainers": {"my": "my.py:rank"}, "n": [1]}
    assert without_folders(config) == public
