"""A job's first request covers what such a job was measured to use."""

import numpy as np
import pytest
import yaml

from contrashift import formats
from contrashift.tables import read_table
from planning.config import complete_config
from planning.plan import Plan
from planning.resources import Estimates
from tests.workflow.runs import ROOT

# The two Snakemake processes that a cluster job also holds.
SNAKEMAKE_MIB = 2 * 195
SIZES = {
    "wide": {"ratings": 433_957, "users": 11_000, "items": 10_500},
    "dense": {"ratings": 1_000_209, "users": 6040, "items": 3706},
}
# Peak MiB under usage/ of train, retrain and tune; docs/cluster.md has the method.
PEAKS = [
    ("wide", {"model": "ease"}, (1016, 1658, 1717)),
    ("wide", {"model": "svd", "factors": 128}, (330, 292, 1412)),
    ("wide", {"model": "bpr", "factors": 64}, (223, 321, 794)),
    ("wide", {"model": "mlp-smooth"}, (294, 340, 444)),
    ("dense", {"model": "bpr", "factors": 64}, (308, 362, 931)),
    ("dense", {"model": "ease"}, (346, 343, 402)),
    ("dense", {"model": "svd", "factors": 128}, (265, 270, 952)),
    ("dense", {"model": "mlp-smooth"}, (274, 305, 610)),
]


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(config):
    complete_config(config)
    return Plan(config)


@pytest.mark.parametrize(("size", "entry", "peaks"), PEAKS)
def test_memory_covers_the_measured_peak(tmp_path, size, entry, peaks):
    (tmp_path / "mine.csv").touch()
    datasets = {"mine": {"ratings": "mine.csv"}}
    plan = planned({"datasets": datasets, "experiments": [{"dataset": "mine", **entry}]})
    formats.DATASET.save_json(tmp_path / plan.folder / "data/mine.json", SIZES[size])
    job = {"dataset": "mine", "study": plan.experiments[0].key}
    job |= {"series": "subsets", "shard": "users0-0_numbers0-15"}
    estimates = Estimates(plan)
    for estimate, peak in zip(
        (estimates.train, estimates.retrain, estimates.tune), peaks, strict=True
    ):
        assert 1.25 * (peak + SNAKEMAKE_MIB) < estimate(job).megabytes() < 15 * peak


@pytest.mark.parametrize(
    ("rule", "dataset", "section", "seconds", "peak"),
    [
        ("completion", "ml-100k", {}, 12.5, 311),
        ("shift", "ml-100k", {}, 14.3, 278),
        ("completion", "ml-1m", {}, 80.2, 724),
        # From one repeat.
        ("completion", "ml-1m", {"repeats": 1000}, 1000 * 3.2, 428),
        ("shift", "ml-1m", {"shift": {"puresvd_share": 0.15}}, 406, 662),
    ],
)
def test_completions_requests_cover_what_was_measured(rule, dataset, section, seconds, peak):
    work = getattr(Estimates(planned({"completion": section})), rule)({"dataset": dataset})
    assert 4 * seconds < 60 * work.minutes(threads=1)
    assert 1.25 * (peak + SNAKEMAKE_MIB) < work.megabytes() < 15 * peak


def test_time_is_at_least_twice_what_each_published_study_took(tmp_path):
    (tmp_path / "netflix-600k").mkdir()
    (tmp_path / "netflix-600k/ratings.csv.gz").touch()
    config = yaml.safe_load((ROOT / "workflow/presets/reduced.yaml").read_text("utf-8"))
    plan = planned(config | {"data_folder": str(tmp_path)})
    tuning, timings, chosen = (
        read_table(next((ROOT / "results/published/tables").glob(f"{name}.csv*")))
        for name in ("tuning", "timings", "mlp_selection")
    )
    for row in chosen[chosen["chosen"]].to_dict("records"):
        path = tmp_path / plan.folder / f"models/{row['dataset']}/{row['model']}-choice.json"
        formats.CHOICE.save_json(path, {"settings": {k: row[k] for k in ("factors", "epochs")}})

    def rows_of(study, table, seconds):
        rows = table[(table["dataset"] == study.dataset) & (table["model"] == study.model)]
        rows = rows[rows["variant"].isin(study.design.variants)]
        if study.model != "ease":
            rows = rows[rows["seed"] == study.settings["seed"]]
            rows = rows[rows["factors"] == study.settings.get("factors", 32)]
        # Variants that ask a method the same share its time.
        return rows.drop_duplicates(["method", seconds])

    for study in plan.experiments:
        job, design = {"dataset": study.dataset, "study": study.key}, study.design
        tuned = design.tuning_users * rows_of(study, tuning, "seconds")["seconds"].sum()
        times = rows_of(study, timings, "median_seconds")
        explained = np.nansum(design.users * times["p90_seconds"] + times["setup_seconds"])
        for rule, seconds in {"tune": tuned, "explain": explained}.items():
            asked = 60 * getattr(Estimates(plan), rule)(job).minutes(threads=1)
            assert 0 < 2 * seconds < asked <= 4 * 3600, (rule, job)
