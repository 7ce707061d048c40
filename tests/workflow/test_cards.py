"""Local GPU jobs share out the machine's cards. Scripts stand in for the cards and the training."""

import os
from itertools import combinations

import pytest

from runtime.cards import visible_cards
from tests.workflow.runs import TINY, Run

# It holds its card until as many jobs have started as should run at once, and a little longer.
TRAIN = """
import os, pathlib, time
from step import step

@step()
def main(job):
    started, note = time.time(), pathlib.Path(job.wildcards["model"] + ".card")
    note.touch()
    while len(list(pathlib.Path().glob("*.card"))) < int(os.environ["AT_ONCE"]):
        assert time.time() < started + 120
        time.sleep(0.1)
    time.sleep(1)
    note.write_text(f"{os.environ['CUDA_VISIBLE_DEVICES']} {started} {time.time()}")
"""


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    """Three cards, whose names no other test process claims."""
    names = [f"GPU-{os.getpid()}-{letter}" for letter in "abc"]
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '%s\\n' {' '.join(names)}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return names


@pytest.mark.parametrize(
    ("variable", "visible"), [("2, 0", ["2", "0"]), ("", []), ("-1", []), ("1,-1,0", ["1"])]
)
def test_the_variable_is_read_as_cuda_reads_it(monkeypatch, variable, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    assert visible_cards() == visible


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [0, 1])
def test_every_visible_card_is_used_by_one_job_at_a_time(
    cards, checkout, tmp_path, monkeypatch, hidden
):
    visible = cards[hidden:]
    if hidden:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(visible))
    monkeypatch.setenv("AT_ONCE", str(len(visible)))
    (checkout / "workflow/scripts/train.py").write_text(TRAIN)
    experiments = [{"dataset": "planted", "model": "svd", "seed": seed} for seed in range(4)]
    config = TINY | {"experiments": experiments, "device": "cuda", "device_for": ["svd"]}
    run = Run(tmp_path / "run", config, checkout, flags=("--cores=8",))

    run.finish(*(f"results/tiny/receipts/train/planted/svd-32-seed{n}.json" for n in range(4)))

    jobs = [path.read_text().split() for path in run.folder.glob("*.card")]
    assert len(jobs) == 4 and {card for card, _, _ in jobs} == set(visible)
    for (card, *times), (other, *other_times) in combinations(jobs, 2):
        (_, end), (start, _) = sorted([[*map(float, times)], [*map(float, other_times)]])
        assert card != other or end < start
