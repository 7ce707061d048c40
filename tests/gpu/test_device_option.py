"""`device` in the library's functions and the command."""

from unittest.mock import Mock

import numpy as np
import pytest

import contrashift
from contrashift.cli.main import main
from contrashift.errors import InputError
from contrashift.evaluation.removals import Removal
from contrashift.evaluation.store import Store
from contrashift.models.cuda_engine import CudaEngine
from contrashift.models.registry import load_model, train_model

pytestmark = pytest.mark.usefixtures("use_card")


def test_the_command_trains_on_the_card_and_the_model_is_read_without_one(tmp_path, monkeypatch):
    file, saved = tmp_path / "films.csv", tmp_path / "model.npz"
    file.write_text("user,item,rating\na,x,5\na,y,1\nb,y,2\nb,z,4\nc,x,3\n")
    flags = ["--model", "mlp", "--epochs", "1", "--device", "cuda", "--output", str(saved)]
    assert main(["train", str(file), *flags]) == 0
    assert load_model(saved, contrashift.read_ratings(file)).settings["device"] == "cuda"
    monkeypatch.undo()
    assert main(["recommend", str(file), "--trained", str(saved), "--user", "a"]) == 0


def test_a_benchmark_trains_on_the_card(planted, monkeypatch):
    monkeypatch.setattr(CudaEngine, "train", Mock(side_effect=InputError("on the card")))
    with pytest.raises(InputError, match="on the card"):
        contrashift.benchmark(planted, "svd", ["random"], users=2, tuning_users=2, device="cuda")


def test_a_store_that_saves_as_it_goes_does_not_start_with_small_groups(few, tmp_path, monkeypatch):
    model = train_model("svd", few, {"factors": 16, "epochs": 1, "device": "cuda"})
    monkeypatch.setattr(model, "retrain", retrain := Mock(wraps=model.retrain))
    groups = [[Removal(0, n, np.array([n]))] for n in range(5)]
    Store(tmp_path, model, save_every=8).any_removals(tmp_path, groups, compute=True)
    assert [len(call.args[0]) for call in retrain.call_args_list] == [1, 5]


def test_every_model_takes_cpu_and_only_some_take_cuda(few):
    named, plain = (train_model("ease", few, given) for given in ({"device": "cpu"}, {}))
    assert named.fingerprint == plain.fingerprint
    with pytest.raises(InputError, match=r"ease takes no device but cpu.*svd-biased, mlp"):
        contrashift.train(few, device="cuda")
    with pytest.raises(InputError, match="device must be cpu or cuda, not 'gpu'"):
        contrashift.train(few, "svd", device="gpu")
