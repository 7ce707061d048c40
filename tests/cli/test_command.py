import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift.api.evaluation import COMPARED
from contrashift.cli import flags
from contrashift.completion.fit import FAIR_SVDS, METHODS
from contrashift.explain.registry import DEFAULT_EXACT_METHOD, DEFAULT_METHOD, built_in_methods
from contrashift.models.registry import families


def test_inspect(run):
    data = "Film;Rating;User\nx;1;007\nx;0;7\ny;2,5;7\nx;3,5;007\n"
    status, out, err = run("inspect data --json", data=data)
    facts = {"users": 2, "items": 2, "ratings": 3, "min": 0, "max": 3.5, "mean": 2, "duplicates": 1}
    assert status == 0
    assert json.loads(out).items() >= facts.items()
    assert err.startswith(
        "note: data: user: 'User', item: 'Film', rating: 'Rating'\nwarning: data: 1 row repeats"
    )
    out = run("inspect data --duplicates first")[1]
    assert "user: 'User', item: 'Film', rating: 'Rating'" in out
    assert "3 from 0 to 2.5" in out


@pytest.mark.parametrize("command", ["recommend --user B1", "complete --predict data"])
def test_a_command_says_which_columns_it_took(command, run):
    _, out, err = run(f"{command} data", data="B1,A1,4\nB2,A1,5\nB2,A2,3\n")
    assert err.startswith("note: data: user: column 1, item: column 2, rating: column 3\n")
    assert "note" not in out


@pytest.mark.parametrize("model", ["svd", "svd-biased", "mlp"])
def test_explain_gives_what_the_library_gives(model, run, planted):
    titles = "".join(f"{item},Planted film {item}\n" for item in planted.item_ids)
    line = f"explain planted --titles titles --user 7 --model {model} --factors 8 --seed 2"
    line += " --method margin --size 2 --verify"
    recommender = contrashift.train(planted, model, factors=8, seed=2)
    expected = recommender.explain(7, method="margin", size=2, verify=True)
    assert run(line, titles=titles) == (0, f"{expected}\n", "")
    found = json.loads(run(f"{line} --json")[1])
    assert found == expected.to_dict()
    assert found["recommendation"].keys() == {"item", "title", "score", "basis", "estimate"}
    assert found["explanation"][1].keys() >= {"item", "title", "rating", "weight"}
    assert found["verified"].keys() - {"tied"} == {"changed", "recommendation", "place"}


def test_the_help_names_exactly_what_there_is_and_the_default(run):
    def named(help_text):
        return set(re.sub(r" \(default\)|, or your own.*", "", help_text).split(", "))

    assert named(flags.METHODS_HELP) == set(built_in_methods())
    assert named(flags.MODELS_HELP) == set(families())
    assert named(flags.COMPARED_HELP) == set(COMPARED)
    assert "{" + ",".join([*METHODS, *FAIR_SVDS]) + "}" in run("complete --help")[1]
    defaults = f"{DEFAULT_EXACT_METHOD} on ease, and {DEFAULT_METHOD} on others"
    assert defaults.replace(" ", "") in "".join(run("explain --help")[1].split())
    for flag, method in [("", DEFAULT_EXACT_METHOD), ("--seed 0", DEFAULT_METHOD)]:
        assert json.loads(run(f"explain planted --user 7 --json {flag}")[1])["method"] == method


# Bo rates 1 above Al, or twice as high; NA shares no item with them.
MATRIX = "who,what,rating\nAl,x,1\nAl,007,3\nBo,x,2\nNA,z,0.5\n"


@pytest.mark.parametrize(("method", "expected"), [("sc", 4), ("uc", 6)])
@pytest.mark.parametrize(
    "asked",
    [
        "who,what\nBo,007\nNA,x\nAl,x\nBo,007\n",
        "Item;User;Note\n007;Bo;\nx;NA;\nx;Al;\n007;Bo;\n",
        "Bo\t007\nNA\tx\n\nAl\tx\nBo\t007\n",
    ],
)
def test_complete(method, expected, asked, run):
    status, out, err = run(f"complete data --predict ask --method {method}", data=MATRIX, ask=asked)
    rows = [line.split(",") for line in out.splitlines()]
    assert (status, rows[0][2]) == (0, "prediction")
    assert rows[2:4] == [["NA", "x", ""], ["Al", "x", "1"]]
    assert rows[1] == rows[4]
    assert (rows[1][:2], float(rows[1][2])) == (["Bo", "007"], pytest.approx(expected))
    assert "do not determine 1 of the 4" in err


@pytest.mark.parametrize(("k", "corner"), [("", 7), ("--k 1", 8)])
def test_complete_a_tensor(k, corner, run):
    """The entries are a + 2b + 4c, and with k = 1 also ab, which only that fit can follow."""
    cube = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)][:-1]
    rows = "".join(f"{a},{b},{c},{a + 2 * b + 4 * c + bool(k) * a * b}\n" for a, b, c in cube)
    line = f"complete data --predict ask --axes A,B,C {k}"
    header, row = run(line, data="A,B,C,rating\n" + rows, ask="C,B,A\n1,1,1\n")[1].splitlines()
    assert header == "A,B,C,prediction"
    assert float(row.removeprefix("1,1,1,")) == pytest.approx(corner)


def test_formulas_are_guarded_for_a_spreadsheet(run):
    files = {"data": "user,item,rating\n=1+1,-5,-2\n", "ask": "=1+1,-5\n"}
    for flag, guard in (("", "'"), ("--spreadsheet", "'"), ("--no-spreadsheet", "")):
        _, out, err = run(f"complete data --predict ask {flag}", **files)
        assert (out.splitlines()[-1], err) == (f"{guard}=1+1,-5,-2", "")


@pytest.mark.parametrize("item", ["+x", "@x", "-x", "+4915", "-1.2.3"])
def test_only_a_negative_number_goes_unguarded(item, run):
    out = run("complete data --predict ask", data=f"a,{item},-2\n", ask=f"a,{item}\n")[1]
    assert out.splitlines()[-1] == f"a,'{item},-2"


def test_a_columns_name_is_guarded_too(run):
    files = {"data": "=u,item,rating\na,x,2\n", "ask": "=u,item\na,x\n"}
    out = run("complete data --predict ask --axes =u,item", **files)[1]
    assert out.startswith("'=u,item,prediction\n")


def test_complete_movielens_first_split(real_data, run):
    for name in ("u1.base", "u1.test"):
        Path(name).symlink_to(real_data("ml-100k") / name)
    found = pd.read_csv(io.StringIO(run("complete u1.base --predict u1.test --allow-unknown")[1]))
    errors = (found["prediction"] - np.loadtxt("u1.test")[:, 2]).dropna()
    assert (len(found), len(errors)) == (20_000, 19_968)
    assert np.sqrt((errors**2).mean()) == pytest.approx(0.955061, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "choose a command"),
        ("explain planted", "--user"),
        ("inspect nowhere", "nowhere does not exist"),
        ("explain planted --user 007", "unknown user '007'"),
        ("explain planted --user 7 --method best", "unknown method 'best'"),
        ("explain planted --user 7 --model knn", "unknown model 'knn'"),
        ("explain planted --user 7 --size 0", "size must be"),
        ("explain planted --user 7 --factors 0", "factors must be"),
        ("explain planted --user 7 --seed -1", "seed must be"),
        ("explain planted --user 7 --smallest --size 2", "leave out --method and --size"),
        ("explain planted --user 7 --item 1 --item 2", "--item can be given only once"),
        ("explain planted --user 7 --instead-of new", "unknown item 'new'"),
        ("explain planted --user 7 --user nobody", "unknown user 'nobody'"),
        ("explain planted --user 7 --all-users", "not allowed with"),
        ("explain planted --all-users --method influence", "such as --model svd"),
        ("recommend planted --user 7 --penalty 0", "penalty must be"),
        ("recommend planted --user 7 --penalty 9 --epochs 3", "penalty is for ease"),
        ("recommend planted --user 7 --model ease --factors 8", "ease has no setting factors"),
        ("evaluate planted --methods ease", "compare lists with --lists"),
        ("evaluate planted --penalty 9", "penalty goes with --lists"),
        ("evaluate planted --clicks", "without --lists, evaluate needs ratings"),
        ("recommend planted --user 7 --top 0", "top must be"),
        ("recommend planted --all-users --threads 0", "threads must be"),
        ("recommend planted --user 7 --trained ask", "not a model file"),
        ("recommend planted --user 7 --trained m --seed 0", "leave out --seed"),
        ("train planted --output m --regularisation nan", "regularisation must be"),
        ("train planted --output m --learning-rate 9", "diverged"),
        ("train planted --output planted", "planted exists, and is not a saved model"),
        ("audit planted --user 7 --user 8", "--user can be given only once"),
        ("audit planted --user 7 --shift inf", "shift must be a finite number"),
        ("complete planted --predict planted --top 3", "--top goes with --user"),
        ("complete planted --user 7 --factors 8", "factors is a setting of the fair SVDs"),
        ("complete planted --user 7 --user nobody", "unknown user 'nobody'"),
        ("complete planted --user 7 --top 0", "must be a whole number"),
        ("complete planted --predict ask", "unknown item 'new'"),
        ("complete planted --predict planted --k 2", "k "),
        ("complete zero --predict zero --method uc", "user 'a', item 'x'"),
    ],
)
def test_bad_input_ends_with_one_line(line, message, run):
    status, out, err = run(line, ask="7,new\n", zero="user,item,rating\na,x,0\n")
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert err.startswith("error: ")
    assert message in err


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "contrashift", "explain", "--help"]
    source = Path(contrashift.__file__).parents[1]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=source)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "contrashift.cli.parser" in imported
    assert not imported & {"numpy", "pandas", "numba"}
