import inspect
from functools import partial

import pytest

import contrashift
from contrashift.cli.parser import build_parser

NAMES = ["factors", "seed", "epochs", "learning_rate", "regularisation", "penalty", "max_items"]
FUNCTIONS = ["train", "evaluate", "audit", "benchmark"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_misspelt_keyword_or_a_bad_rate_is_refused_before_any_file_is_read(name):
    call = partial(getattr(contrashift, name), "missing.csv", *["7"] * (name == "audit"))
    with pytest.raises(contrashift.InputError, match="'regularization'; did you mean regularisa"):
        call(regularization=0.1)
    with pytest.raises(contrashift.InputError, match="'seperator'; did you mean separator"):
        call(seperator=",")
    with pytest.raises(contrashift.InputError, match="learning_rate must be a positive"):
        call(learning_rate=0)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_training_keyword_is_in_help_and_is_a_flag(name):
    needed = {"train": ["--output", "m"], "audit": ["--user", "7"]}.get(name, [])
    flags = [f"--{keyword.replace('_', '-')}=2" for keyword in NAMES]
    parsed = build_parser().parse_args([name, "file", *needed, *flags])
    assert [repr(getattr(parsed, keyword)) for keyword in NAMES] == [*"222", *["2.0"] * 3, "2"]
    assert all(f"\n    {key}: " in inspect.getdoc(getattr(contrashift, name)) for key in NAMES)
