"""Lists, many users, saved models, `evaluate` and `audit`, against the library."""

import io
import json
from dataclasses import asdict

import pandas as pd
import pytest

import contrashift

SETTINGS = "--factors 8 --seed 2 --epochs 9 --learning-rate 0.02 --regularisation 0.05"


@pytest.fixture(scope="module")
def recommender(planted):
    settings = {"epochs": 9, "learning_rate": 0.02, "regularisation": 0.05}
    return contrashift.train(planted, factors=8, seed=2, **settings)


@pytest.fixture
def trained(run, planted):
    """The flags that use a saved model."""
    titles = "".join(f"{item},Planted film {item}\n" for item in planted.item_ids)
    assert run(f"train planted --output saved {SETTINGS}", titles=titles)[0] == 0
    return "planted --trained saved --titles titles"


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"user": str, "item": str})


def test_a_saved_model_recommends_as_the_library_does(run, trained, recommender):
    expected = recommender.recommend(7, 3)
    out = run(f"recommend {trained} --user 7 --top 3 --json")[1]
    assert json.loads(out) == {"user": "7", "recommendations": [*map(asdict, expected)]}
    assert out == run(f"recommend planted --titles titles --user 7 --top 3 --json {SETTINGS}")[1]
    lines = run(f"recommend {trained} --user 7")[1].splitlines()
    first = f"1 {expected[0].item} {expected[0].score:.2f} {expected[0].title}"
    assert (len(lines), " ".join(lines[1].split())) == (11, first)
    assert run("train planted --output saved")[0] == 0


def test_every_user_is_served_in_order(run, trained, recommender, planted):
    status, out, err = run(f"recommend {trained} --all-users --top 2")
    found = table(out)
    assert (status, err, found["user"][::2].tolist()) == (0, "", list(planted.user_ids))
    last = recommender.recommend(planted.user_ids[-1], 2)[1]
    assert found.iloc[-1, 1:5].tolist() == [2, last.item, last.title, pytest.approx(last.score)]
    lines = run(f"recommend {trained} --user 9 --user 7 --json")[1].splitlines()
    assert [json.loads(line)["user"] for line in lines] == ["9", "7"]


def test_several_users_are_explained(run, trained, recommender):
    expected = [recommender.explain(user, verify=True) for user in (9, 7)]
    line = f"explain {trained} --user 9 --user 7 --verify"
    lines = run(f"{line} --json")[1].splitlines()
    assert [*map(json.loads, lines)] == [each.to_dict() for each in expected]
    for row, each in zip(table(run(line)[1]).itertuples(), expected, strict=True):
        assert json.loads(row.reasons) == [reason.item for reason in each.reasons]
        assert (row.sentence, row.changed) == (each.sentence, each.verified.changed)


def test_why_x_rather_than_y(run, trained, recommender):
    x, y = recommender.recommend(7, 4)[2:]
    line = f"explain {trained} --user 7 --item {x.item} --instead-of {y.item} --smallest --json"
    found = json.loads(run(line)[1])
    assert (found["recommendation"], found["place"]) == (asdict(x), 3)
    assert (found["instead_of"], found["verified"]["changed"]) == (asdict(y), True)


def test_what_an_own_explainer_prints_stays_out_of_the_results(run):
    code = "def lowest(case):\n    print('thinking')\n    return -case.ratings\n"
    line = "explain planted --user 9 --user 7 --method own.py:lowest --json"
    _, out, err = run(line, **{"own.py": code})
    assert [json.loads(each)["method"] for each in out.splitlines()] == ["lowest"] * 2
    assert err.count("thinking") == 2


# Al rates 1 below Bo. Only Bo has rated z.
FILMS = "user,item,rating,title\nAl,w,1,W\nBo,w,2,W\nBo,y,3,=Y\nCy,y,3,=Y\nBo,z,5,Z\n"


def test_complete_lists_the_best(run):
    _, out, err = run("complete films --user Al --top 5 --no-spreadsheet", films=FILMS)
    assert table(out).round(9).to_numpy().tolist() == [
        ["Al", 1, "z", "Z", 4, 1],
        ["Al", 2, "y", "=Y", 2, 2],
    ]
    _, out, err = run("complete films --user Al --min-ratings 2")
    assert (table(out)["title"].tolist(), err) == (["'=Y"], "")
    _, out, err = run("complete films --all-users --json --min-ratings 2")
    assert [len(json.loads(line)["recommendations"]) for line in out.splitlines()] == [1, 0, 1]
    # Bo has rated everything, so no lower minimum would help.
    assert "no item is left to list for 1 of the 3 users" in err and "--min-ratings" not in err
    assert "--min-ratings 1 admits" in run("complete films --user Al --min-ratings 3")[2]


@pytest.mark.parametrize("method", ["sc-svd", "centred-svd"])
def test_complete_with_a_fair_svd(method, run, planted):
    expected = contrashift.complete(planted, method=method, factors=8, seed=1).top_n(7, 3)
    found = table(
        run(f"complete planted --user 7 --top 3 --method {method} --factors 8 --seed 1")[1]
    )
    assert found.set_index("item")["prediction"].to_dict() == pytest.approx(expected.to_dict())


def test_complete_warns_as_explain_does(run, planted):
    rows = zip(planted.users, planted.items, [99, *planted.values[1:]], strict=True)
    data = "".join(f"{user},{item},{value}\n" for user, item, value in rows)
    warning = run("explain data --user 0", data=data)[2].splitlines()[1]
    assert "99" in warning
    assert warning in run("complete data --predict data")[2]


@pytest.mark.parametrize(
    ("line", "key"),
    [("evaluate data --repeats 2", "rmse"), ("audit data --user 7", "users_changed")],
)
def test_a_method_that_does_not_apply_has_a_note_and_no_number(line, key, run, planted):
    rows = zip(planted.users, planted.items, planted.values - 1, strict=True)
    data = "".join(f"{user},{item},{value}\n" for user, item, value in rows)
    line += " --factors 8 --methods sc,uc --scale 0,4"
    sc, uc = json.loads(run(f"{line} --json", data=data)[1], parse_constant=pytest.fail)
    assert (sc["method"], sc[key] is None, uc["method"], uc[key]) == ("sc", False, "uc", None)
    assert "uc: not applicable: UC needs positive ratings" in run(line)[1]


@pytest.mark.parametrize(
    "line", ["recommend planted --all-users", "explain planted --user 1 --json"]
)
def test_a_person_is_told_beside_csv_and_json_that_scores_only_rank(run, line, monkeypatch):
    assert "not ratings" not in "".join(run(line)[1:])
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    _, output, errors = run(line)
    assert ("not ratings" in output, "not ratings" in errors) == (False, True)
    assert "not ratings" not in run(f"{line} --model svd")[2]
