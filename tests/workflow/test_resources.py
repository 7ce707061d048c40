"""What jobs ask for, where they run, and what a run is said to cost."""

import re
from dataclasses import replace

import pytest
import yaml

from contrashift.evaluation.shards import Shard
from planning.resources import Work
from tests.workflow.runs import ROOT, TINY, Run

pytestmark = pytest.mark.slow

JOB = re.compile(r"^(local)?rule (\w+):\n((?: {4}.*\n)+)", re.MULTILINE)


@pytest.fixture(scope="module")
def paper_jobs(tmp_path_factory):
    """The paper preset as the SLURM profile plans it, for a GPU, with nothing downloaded."""
    data = tmp_path_factory.mktemp("data")
    (data / "netflix").mkdir()
    (data / "netflix/data_small.csv").write_text("1,1,5\n")
    paper = yaml.safe_load((ROOT / "workflow/presets/paper.yaml").read_text("utf-8"))
    flags = ("--set-resources", "tune:mem_mb=1234", f"--profile={ROOT / 'profiles/slurm'}")
    run = Run(tmp_path_factory.mktemp("paper") / "run", paper, flags=flags)
    output = run.configured(data_folder=str(data), device="cuda").finish("--dry-run")
    return jobs_in(output)


def jobs_in(output):
    return [
        {"rule": rule, "threads": "1"}
        | dict(re.findall(r"^ {4}(threads): (\d+)", body, re.MULTILINE))
        | dict(re.findall(r"(\w+)=([^,\n]+)", body))
        for _, rule, body in JOB.findall(output)
        if rule != "all"
    ]


def retraining(jobs, dataset, model):
    wanted = {
        "rule": "retrain",
        "dataset": dataset,
        "model": model,
        "shard": "users0-9_numbers0-99",
    }
    return next(job for job in jobs if wanted.items() <= job.items())


def test_the_paper_preset_is_some_hundreds_of_jobs_each_with_limits(paper_jobs):
    steps = [job for job in paper_jobs if job["rule"] not in ("sample", "settings")]
    assert 200 < len(steps) < 1000
    assert all(10 <= int(job["runtime"]) <= 24 * 60 for job in paper_jobs)
    assert all(500 <= int(job["mem_mb"]) <= 16_000 for job in paper_jobs)


def test_larger_work_gets_more(paper_jobs):
    small = retraining(paper_jobs, "ml-100k", "svd-32-seed0")
    large = retraining(paper_jobs, "ml-1m", "svd-128-seed0")
    assert int(small["mem_mb"]) < int(large["mem_mb"])
    assert int(small["runtime"]) < int(large["runtime"])


def test_only_jobs_that_train_the_mlp_ask_for_a_gpu(paper_jobs):
    asking = [job for job in paper_jobs if "gpu" in job]
    assert {"train", "retrain", "retrain_explained"} <= {job["rule"] for job in asking}
    assert {job.get("model") or job["study"] for job in asking} == {"mlp-seed0", "mlp-smooth-seed0"}
    assert not {"tune", "explain", "score", "sample"} & {job["rule"] for job in asking}


def test_a_gpu_job_gets_threads_only_to_prepare_new_seeds(paper_jobs):
    jobs = [job for job in paper_jobs if "gpu" in job and job["rule"] == "retrain"]
    threads = {(job["series"], job["threads"]) for job in jobs}
    assert threads == {("subsets", "1"), ("controls", "4")}
    # The threads set the pace of such a job, so its time does not count on the GPU.
    work = Work(7000, 1000, is_parallel=True, has_new_seeds=True)
    assert replace(work, gpu_speed=48).minutes(4) == work.minutes(4)


@pytest.mark.parametrize(
    ("way", "asked"),
    [
        ("gres=gpu:a100:1", {"gres": "gpu:a100:1"}),
        ("gpu_model=a100", {"gpu": "1", "gpu_model": "a100"}),
    ],
)
def test_a_site_asks_for_gpus_its_own_way_on_gpu_jobs_alone(tmp_path, way, asked):
    flags = (f"--profile={ROOT / 'profiles/slurm'}", "--default-resources", way)
    experiments = [{"dataset": "planted", "model": model} for model in ("svd", "mlp")]
    run = Run(tmp_path / "run", TINY | {"experiments": experiments, "device": "cuda"}, flags=flags)
    jobs = jobs_in(run.finish("--dry-run"))
    for job in jobs:
        trains = job["rule"] in (
            "train",
            "check",
            "retrain",
            "retrain_explained",
            "analyse_further",
        )
        is_gpu = trains and "mlp-seed0" in (job.get("model"), job.get("study"))
        assert {k: job[k] for k in ("gpu", "gpu_model", "gres") if k in job} == (
            asked if is_gpu else {}
        )
    assert {"preprocess", "validate", "tune", "retrain"} <= {job["rule"] for job in jobs}


def test_small_jobs_ask_for_little_time_and_none_for_more_than_the_sites_limit(tmp_path):
    smoke = yaml.safe_load((ROOT / "workflow/presets/smoke.yaml").read_text("utf-8"))
    run = Run(tmp_path / "run", smoke, flags=(f"--profile={ROOT / 'profiles/slurm'}",))

    def longest(run):
        return max(int(job.get("runtime", 0)) for job in jobs_in(run.finish("--dry-run")))

    # Even the third retry, which asks for eight times as long, fits into four hours.
    assert 12 < longest(run) <= 30
    assert longest(run.configured(max_job_minutes=12)) == 12


def test_the_users_choice_wins(paper_jobs):
    assert {job["mem_mb"] for job in paper_jobs if job["rule"] == "tune"} == {"1234"}


def test_threads_go_to_long_work_that_can_use_them():
    long = Work(7000, 1000, is_parallel=True)
    assert long.threads == 4
    assert replace(long, seconds=10**6).threads == 8
    assert replace(long, seconds=60).threads == 1
    assert replace(long, is_parallel=False).threads == 1
    assert replace(long, seconds=60, serial_seconds=7000).threads == 1
    # With fewer threads than it wanted, a job gets more time.
    assert long.minutes(threads=1) > 3 * long.minutes(threads=4)


def test_a_gpu_job_takes_one_thread_and_less_time_than_a_core():
    on_cpu = Work(10**5, 1000, is_parallel=True)
    on_gpu = replace(on_cpu, gpu_speed=48)
    assert on_gpu.threads == 1 and on_gpu.minutes(1) < on_cpu.minutes(on_cpu.threads)


def test_a_retry_asks_for_more():
    work = Work(0, 1000)
    assert [work.megabytes(attempt) for attempt in (1, 2, 3)] == [1000, 2000, 3000]
    assert [work.minutes(1, attempt) for attempt in (1, 2, 3)] == [10, 20, 40]


def test_finished_jobs_kept_within_their_first_request(finished):
    usage = list(finished.results.glob("usage/**/*.tsv"))
    peaks = [path.read_text().splitlines()[1].split("\t")[1] for path in usage]
    assert 50 < max(float(peak) for peak in peaks if peak != "NA") < Work(0, 1000).megabytes()


def test_the_cost_counts_only_what_is_left(run):
    (shard,) = run.results.glob("models/*/*/outcomes/controls/*.npz")
    controls = len(Shard.parse(shard.stem))
    shard.unlink()
    record = (run.results / "run.json").read_bytes()

    # One more control for each of three users, and the deleted ones again.
    output = run.configured(protocol=TINY["protocol"] | {"placebos": 2}).finish("cost")

    models, hours = re.search(r"^total +\d+ +(\d+) +([\d.]+) ", output, re.MULTILINE).groups()
    assert int(models) == controls + 3
    assert float(hours) < 0.2
    assert not shard.exists()
    assert (run.results / "run.json").read_bytes() == record
