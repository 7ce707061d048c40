from dataclasses import replace

import numpy as np
import pytest
import torch

from contrashift.benchmarks import gpu, gpu_checks
from contrashift.benchmarks.plain_mlp import train_plainly
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import ContrashiftError, InputError
from contrashift.models.cuda_engine import CudaEngine
from contrashift.models.registry import train_model
from contrashift.tables import read_table

EARLIER = "task,dataset,setting,peer,seconds\nsvd retraining,ml-1m,32,surprise,0.5\n"


@pytest.fixture
def ratings(tmp_path):
    path = tmp_path / "films.csv"
    path.write_text("user,item,rating\na,x,5\na,y,1\nb,y,2\nb,z,4\nc,x,3\n")
    return path


@pytest.fixture
def run(ratings, tmp_path):
    sizes = ["--retrainings", "4", "--epochs", "1", "--factors", "16"]
    return lambda: gpu.main([str(ratings), "--output", str(tmp_path / "out.csv"), *sizes])


def train_with_another_rate(ratings, settings, *more):
    return train_plainly(ratings, replace(settings, learning_rate=0.011), *more)


@pytest.mark.slow
@pytest.mark.usefixtures("use_card")
def test_rows_join_the_earlier_ones_and_a_failing_engine_gets_none(
    run, tmp_path, monkeypatch, capsys
):
    (tmp_path / "out.csv").write_text(EARLIER)
    with monkeypatch.context() as patch:
        patch.setattr(gpu_checks, "train_plainly", train_with_another_rate)
        assert run() == 1
    assert "mlp on films: FAILED: parameters differ" in capsys.readouterr().out
    assert len(read_table(tmp_path / "out.csv")) == 3

    assert run() == 0
    table = read_table(tmp_path / "out.csv")
    models = ["svd", "svd-biased", "mlp", "mlp-smooth"]
    assert list(table["task"]) == ["svd retraining", *(f"{m} retraining on cuda" for m in models)]
    added = table[1:]
    assert set(added["setting"]) == {"16 factors, 1 epochs, 4 retrainings, no GPU"}
    np.testing.assert_allclose(added["ratio"], added["peer_seconds"] / added["seconds"], rtol=1e-6)


@pytest.mark.usefixtures("use_card")
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda place, size: 1e-6 * (size > 1), "differs from the base model"),
        (lambda place, size: 1e-6 * (place == 1), "which others"),
        (lambda place, size: 1e-6 * torch.is_autocast_enabled("cpu"), "autocast"),
        (lambda place, size: 1e-2, "differ from the CPU's"),
    ],
)
def test_each_fault_of_an_engine_is_caught(ratings, monkeypatch, fault, message):
    retrain = CudaEngine.retrain

    def faulty(engine, work):
        # The last fault spares the control, which would catch it first.
        is_spared = [message == "differ from the CPU's" and not len(r.removed) for r in work]
        faults = [fault(place, len(work)) for place in range(len(work))]
        return retrain(engine, work) + np.where(is_spared, 0, faults)[:, None]

    monkeypatch.setattr(CudaEngine, "retrain", faulty)
    with pytest.raises(ContrashiftError, match=message):
        gpu_checks.checked_row(read_ratings(ratings), "films", "svd", {"epochs": 1}, 4)


@pytest.mark.usefixtures("use_card")
def test_another_file_is_not_overwritten(run, tmp_path, capsys):
    (tmp_path / "out.csv").write_text("my notes\n")
    assert run() == 1
    assert "no table of benchmarks" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "my notes\n"


def test_without_a_gpu_the_command_and_the_models_refuse(
    run, planted, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert run() == 1
    assert "finds no GPU" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
    for name in ("svd", "mlp"):
        with pytest.raises(InputError, match="finds no GPU"):
            train_model(name, planted, {"device": "cuda"})
