"""`--history`, `--among`, `explain --top` and models that open alone, against the library."""

import io
import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import contrashift

TITLES = {"3": "Up, Up and Away (1967)", "10": "17", "17": "Amélie (2001)"}


@pytest.fixture
def library(run, planted):
    recommender = contrashift.train(planted, titles=TITLES)
    pd.Series(TITLES, name="title").rename_axis("item").to_csv("titles")
    assert run("train planted --output saved --with-ratings --titles titles")[0] == 0
    return recommender


@pytest.mark.parametrize(
    ("text", "history"),
    [
        ("3\n17\n", [3, 17]),
        ("Up, Up and Away (1967)\nAmélie (2001)\n", [3, 17]),
        ('"Up, Up and Away (1967)",5\n10,2\n', {3: 5, 10: 2}),
        ("3 4,5\n10 2,5\n", {3: 4.5, 10: 2.5}),
        ("My films\nitem;rating\n3;4,5\n\n10;\n17;2\n", {3: 4.5, 10: None, 17: 2}),
        ("title\n17\n3\n", [10]),
        ("title\nUp, Up and Away (1967)\n17\n", [3, 10]),
        ("user,item,rating\nme,3,5\nme,10,2\nme,3,\n", {3: 5, 10: 2}),
        (
            "Date,Name,Year,Rating\n2024-03-01,Amélie,2001,5\n2023-01-01,Amélie,2001,0.5\n"
            "2023-01-02,17,,3\n",
            {17: 5, 10: 3},
        ),
        ("item\n", []),
        ("", []),
        ("item,quantity\n3,1\n10,12\n", [3, 10]),
        ("item,rating,date\n3,5,01/02/2024\n10,2,02/01/2024\n", {3: 5, 10: 2}),
        ("3.0,5,\n10.0,2,\n", {3: 5, 10: 2}),
        ("title\nAme\u0301lie\xa0(2001)\n", [17]),
    ],
)
def test_a_history_is_read_as_people_write_it(run, library, text, history):
    out = run("recommend --trained saved --history mine --top 200 --json", mine=text)[1]
    expected = [*map(asdict, library.recommend(history=history, top=200))]
    assert json.loads(out) == {"user": None, "recommendations": expected}


def test_a_list_is_explained_among_the_stock(run, library):
    files = {"mine": "3\n17\n", "stock": "sku,price\n4,9.5\n5,1\n6,2\n"}
    expected = library.explain_list(history=[3, 17], among=[4, 5, 6], top=2)
    line = "explain --trained saved --history mine --among stock --top 2"
    lines = run(f"{line} --json", **files)[1].splitlines()
    assert [*map(json.loads, lines)] == [each.to_dict() for each in expected]
    assert run(line)[1].split("\n\n")[:2] == [each.sentence for each in expected]
    table = pd.read_csv(io.StringIO(run("explain --trained saved --all-users --top 2")[1]))
    assert (
        table["short_sentence"].iloc[-1]
        == library.explain_list(table["user"].iloc[-1])[1].short_sentence
    )
    assert table["place"].tolist() == [1, 2] * 150
    smallest = run("explain planted --history mine --among stock --smallest --json")[1]
    expected = contrashift.train("planted").smallest_explanation(history=[3, 17], among=[4, 5, 6])
    assert json.loads(smallest) == expected.to_dict()


def test_a_newer_file_brings_new_users_and_popularity_is_labelled(run, library):
    newer = Path("planted").read_text() + "900,3,5\n901,3,1\n"
    out = run("recommend newer --trained saved --user 900 --user 901 --top 1", newer=newer)[1]
    assert pd.read_csv(io.StringIO(out))["basis"].tolist() == ["history", "popularity"]
    assert "nothing to go on" in run("recommend newer --trained saved --user 901")[1]


@pytest.mark.parametrize(
    ("flag", "text"),
    [("--clicks-from 4", "3,5\n10,2\n"), ("--clicks", "item,quantity\n3,2\n10,0\n3,0\n")],
)
def test_a_diary_is_read_as_clicks_like_the_ratings(run, planted, flag, text):
    out = run(f"recommend planted {flag} --history mine --json", mine=text)[1]
    options = {"clicks": True} if flag == "--clicks" else {"clicks_from": 4}
    expected = contrashift.train("planted", **options).recommend(history={3: 1, 10: 0})
    assert json.loads(out)["recommendations"] == [*map(asdict, expected)]


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("recommend planted", "", "give --user ID, --all-users or --history FILE"),
        ("recommend --user 1", "", "give a FILE of ratings"),
        ("recommend planted --all-users --history mine", "3\n", "one person's"),
        ("recommend planted --history mine", "user,item\n1,3\n2,4\n", "has 2 users"),
        ("recommend planted --history mine", "1,3,5\n1,4,5\n", "has 3 columns: name them"),
        ("recommend planted --history mine", "item,rating\n3,5\n4,good\n", "line 3"),
        ("recommend planted --history mine", "item,verdict\n3,5\n4,1\n", "call it rating"),
        (
            "recommend planted --history mine",
            "item,rating,date\n3,5,01/02/2024\n3,1,02/01/2024\n",
            "the times in column 3 are unclear",
        ),
        ("recommend planted --history mine", "item,liked\n3,1\n4,0\n", "is read as clicks"),
        ("recommend planted --user 1 --among mine", "3,4\n", "has 2 columns: name them"),
        ("recommend planted --history absent", "", "absent does not exist"),
        ("explain planted --user 1 --top 3 --smallest", "", "--top explains a whole list"),
    ],
)
def test_a_fault_is_named(run, line, text, message):
    status, out, err = run(line, mine=text)
    assert (status, out, message in err) == (1, "", True)
