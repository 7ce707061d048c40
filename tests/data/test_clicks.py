"""Clicks, in the forms in which people hold them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import contrashift
from contrashift.cli.main import main
from contrashift.data.ratings import Ratings
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError

CHOSEN = {0: [0, 1, 2, 3, 4], 1: [2], 2: [1, 4], 3: [0, 3, 4]}
PAIRS = [(user, item) for user, items in CHOSEN.items() for item in items]
CLICKS = [(str(user), str(item), 1) for user, item in PAIRS]
MATRIX = np.array([[item in items for item in range(5)] for items in CHOSEN.values()], dtype=int)


def lines(form):
    return "".join(form.format(u=u, i=i, n=3**n) + "\n" for n, (u, i) in enumerate(PAIRS))


def adjacency(after_user=" ", between=" ", end=""):
    return "".join(f"{u}{after_user}{between.join(map(str, i))}{end}\n" for u, i in CHOSEN.items())


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines("{u},{i}"), {}),
        (lines("{u} {i}"), {}),
        (pd.DataFrame(PAIRS, columns=["user", "item"]).to_csv(), {}),
        ("Our shop\nitem_id;user_id\n" + lines("{i};{u}"), {}),
        ("user,item,timestamp\n" + lines("{u},{i},2024-01-01"), {}),
        (lines('{{"user": {u}, "item": {i}}}'), {}),
        (lines("{u},{i}") + "0,0\n", {}),
        (lines("{u},{i},1"), {}),
        (lines("{u},{i},100"), {}),
        (adjacency(), {}),
        (adjacency(end=" ") + "4\n\n", {}),
        (adjacency("\t", ","), {}),
        (adjacency(": ", ", "), {}),
        ("# user, items\n" + adjacency(",", ",", ",,"), {}),
        ("user\tartist\tplays\n" + lines("{u}\t{i}\t{n}"), {"clicks": True}),
        ("user,item,event\n" + lines("{u},{i},view"), {"clicks": True}),
        ("user,item,plays,device\n" + lines("{u},{i},{n},phone"), {"clicks_from": 1}),
        (lines("{u} {i} 4,5"), {"clicks": True}),
        (lines("{u},{i},1600000000"), {"clicks": True}),
        (lines("{u},{i},{n}") + "9,9,0\n", {"clicks": True, "unrated": 0}),
        (lines("{u},{i},1") + "9,9,0\n0,0,0\n", {"clicks": True}),
        ("9,9,-1\n" + lines("{u},{i},1"), {"clicks": True}),
        ("user,item,hour,clicked\n9,9,3,False\n" + lines("{u},{i},0,True"), {"clicks": True}),
        ("user,item,os,plays\n9,9,1,0\n" + lines("{u},{i},0,{n}"), {"clicks": True}),
        ("user,item,a,b\n9,9,1,0\n" + lines("{u},{i},0,1"), {"clicks": True, "value": "b"}),
        ("user,item,rating\n0,0,0\n" + lines("{u},{i},4")[6:], {"clicks_from": 0}),
        ("user,item,click\n9,9,0\n" + lines("{u},{i},1"), {}),
        ("user,item,liked\n9,9,no\n" + lines("{u},{i},yes"), {}),
        ("user,item,quantity\n9,9,-2\n" + lines("{u},{i},{n}"), {}),
        ("user,item,click\n9,9,0\n" + lines("{u},{i},{n}"), {}),
        ("user,item,neg_item\n" + lines("{u},{i},{i}"), {}),
        ("order_id,user,item,price\n" + lines("{n},{u},{i},4.5"), {}),
        (lines("{u},1600000{u}{i}0,{i}"), {"axes": [1, 3]}),
        (adjacency(",", ","), {"lines": "users"}),
        (adjacency("\t", ","), {"lines": "users"}),
        (lines("{u},{i},play,0"), {"clicks": True}),
        ("9,9,3.5\n" + lines("{u},{i},4") + "0,9,5\n0,9,1\n", {"clicks_from": 4}),
        (pd.DataFrame(MATRIX).to_csv(index_label="user"), {"clicks": True}),
        ("Kunde;Artikel\n" + lines("{u};{i}"), {}),
        ("customer,product,qty,rate\n" + lines("{u},{i},2,4.{n}"), {}),
        ("customer,product,cost\n" + lines("{u},{i},4.{n}"), {}),
        ("user,app_id,hours,is_recommended\n9,9,3,false\n" + lines("{u},{i},2,true"), {}),
        ("user,item,click\n9,9,0\n0,0,7\n" + lines("{u},{i},1")[6:], {"clicks_from": 1}),
        (pd.DataFrame(np.where(MATRIX, "x", "")).to_csv(), {"clicks": True, "matrix": True}),
    ],
)
def test_every_form_gives_the_same_clicks(content, options, saved, triples):
    assert triples(saved(content), **options) == CLICKS
    assert read_ratings(saved(content), **options).kind == "clicks"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (pd.DataFrame(PAIRS, columns=["userId", "movieId"]), {}),
        (np.array(PAIRS), {}),
        (scipy.sparse.csr_array(MATRIX), {}),
        (scipy.sparse.csr_array(MATRIX > 0), {}),
        (MATRIX > 0, {"clicks": True}),
        (MATRIX * 7, {"clicks": True}),
    ],
)
def test_clicks_in_memory(source, options, triples, caplog):
    assert triples(source, **options) == CLICKS
    assert not caplog.messages


def test_a_header_of_unknown_words_above_codes_is_no_click(saved, triples):
    assert triples(saved("Kunde;Artikel\nK1;A7\nK2;A7\n")) == [("K1", "A7", 1), ("K2", "A7", 1)]


def test_titles_with_spaces_are_one_field(saved, triples):
    path = saved("kim,Toy Story 2\nkim,Up\nann,The Big Blue\n")
    assert [item for _, item, _ in triples(path)] == ["Toy Story 2", "Up", "The Big Blue"]


def test_lines_of_one_length_are_an_adjacency_list_on_request(saved, triples):
    found = triples(saved("1 11 12 13 14\n2 12 15 16 17\n"), lines="users")
    assert [item for user, item, _ in found if user == "2"] == ["12", "15", "16", "17"]


def test_equal_values_stay_ratings_on_request(saved):
    ratings = read_ratings(saved(lines("{u},{i},100")), clicks=False)
    assert (ratings.kind, set(ratings.values)) == ("ratings", {100})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (lines("{u},{i}"), {"clicks_from": 4}, "no rating column"),
        (lines("{u},{i},3"), {"clicks_from": 4}, "its highest value is 3"),
        (lines("{u},{i},3"), {"clicks_from": "high"}, "must be a number"),
        (lines("{u},{i},0"), {}, "every value is 0"),
        ("user,item,label\n" + lines("{u},{i},0"), {"clicks": True}, "holds no clicks"),
        ("user,item,views,plays\n" + lines("{u},{i},0,1"), {}, "could each be the amount"),
        ("user,item,click\n" + lines("{u},{i},1") + "9,9,7\n", {}, "line 13: the label '7'"),
        (lines("{u},{i},1") + "9,9,0\n", {}, "line 12: the rating is 0.* for no click"),
        ("user,item,a,b\n1,2,3,4\n", {}, "--clicks"),
        ('{"user": 1, "item": [4, 5]}\n', {}, "row 1: the item is a list"),
        ("buyer,sku,item name\n" + lines("{u},,Mug {i}"), {}, "no row has both"),
        ("movieId,title,genres\n" + lines("{n},Film {n},Drama"), {}, "usual name for the user"),
        ("user,age\n" + lines("{n},3{i}"), {}, "column 1 never repeats"),
        (lines("{u},160000000{i},{i},170000000{u}"), {}, "column 2 could hold times or ids"),
        ("user,item\n" + lines("{u},{i}") + "Total,11\n", {}, "line 13: the user 'Total'"),
        ("a;x;450\na;y;2.286\n", {"clicks_from": 9}, "line 2: .* or a thousands mark"),
        (adjacency() + "7 8 9.5\n", {}, "line 5: expected a user and the items"),
    ],
)
def test_refusals(content, options, message, saved):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(content), **options)


@pytest.mark.parametrize("header", ["", "user,item,weight\n", "user,item,rating\n"])
def test_zeros_that_could_be_clicks_or_not_are_settled_by_the_hint(header, saved, capsys):
    path = saved(header + lines("{u},{i},{n}") + lines("9{u},{i},0"))
    command = ["inspect", str(path), "--json", "--clicks"]
    assert main(command) == 1
    choices = re.findall(r"--[a-z-]+=\d", capsys.readouterr().err)
    for choice, clicks in zip(choices, (11, 22), strict=True):
        assert main([*command, choice]) == 0
        assert json.loads(capsys.readouterr().out)["ratings"] == clicks


def test_inspect_and_a_saved_copy_give_the_kind(saved, capsys, tmp_path):
    path = str(saved(lines("{u},{i},4") + "9,9,1\n"))
    for flags, expected in (([], ["ratings", 12, 5]), (["--clicks-from", "2"], ["clicks", 11, 4])):
        assert main(["inspect", path, "--json", *flags]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert [facts[key] for key in ("kind", "ratings", "users")] == expected
    read_ratings(path, clicks=True).save(tmp_path / "copy")
    assert Ratings.load(tmp_path / "copy").kind == "clicks"


@pytest.mark.parametrize("command", [["complete", "--user", "0"], ["audit", "--user", "0"]])
def test_what_needs_ratings_says_so(command, saved, capsys):
    path = saved(adjacency())
    assert main([*command, str(path)]) == 1
    assert "needs ratings, and these are clicks" in capsys.readouterr().err
    for source in (path, read_ratings(path)):
        with pytest.raises(InputError, match="clicks"):
            contrashift.complete(source)


def test_a_count_and_the_items_on_each_line(saved, triples):
    text = "".join(f"{len(items)} {' '.join(map(str, items))}\n" for items in CHOSEN.values())
    assert triples(saved(text)) == [(str(user + 1), str(item), 1) for user, item in PAIRS]
    with pytest.raises(InputError, match="line 13: expected a count and the items"):
        read_ratings(saved(text * 3 + "3 7 8\n"))


def test_baskets_are_read_on_request(saved, triples):
    path = saved('rye loaf,figs,"salt, fine"\nfigs\nrye loaf,figs\nfigs\n')
    with pytest.raises(InputError, match="--lines baskets"):
        read_ratings(path)
    found = [f"{user} {item}" for user, item, _ in triples(path, lines="baskets")]
    assert found[:4] == ["1 rye loaf", "1 figs", "1 salt, fine", "2 figs"]
    spaced = saved("rye loaf,figs\nfigs,rye loaf,salt\nrye loaf\n")
    assert read_ratings(spaced, lines="baskets").item_ids == ("rye loaf", "figs", "salt")


@pytest.mark.parametrize("guest", ["", "NA", "null", "\\N", "Guest"])
@pytest.mark.parametrize("value", ["", ",1"])
def test_guests_are_left_out_and_counted(guest, value, saved, triples, caplog):
    header = "user,item" + value.replace("1", "rating")
    text = f"{header}\n{guest},1{value}\n" + lines("{u},{i}" + value) + f"{guest},9{value}\n"
    assert triples(saved(text)) == CLICKS
    assert "leaving out 2 rows without a user" in caplog.text


@pytest.mark.parametrize(
    ("name", "high", "low", "options", "seen"),
    [
        ("rating", 5, 1, {"clicks_from": 4}, "ab"),
        ("click", 1, 0, {}, "ab"),
        ("label", 1, -1, {"clicks": True}, "ab"),
        ("plays", 9, 1, {"clicks_from": 4}, "ab"),
        ("plays", 9, 0, {}, "a"),
        ("plays", 9, 0, {"clicks_from": 4}, "a"),
        ("rating", 5, 0, {"clicks_from": 4, "unrated": 0}, "a"),
    ],
)
def test_what_was_seen_and_not_chosen_stays_seen(name, high, low, options, seen):
    rows = [("me", "z", low), ("you", "b", high), ("me", "a", high), ("me", "b", low)]
    ratings = read_ratings(
        pd.DataFrame([*rows, ("x", "a", low)], columns=["user", "item", name]), **options
    )
    assert (ratings.user_ids, ratings.item_ids, len(ratings)) == (("you", "me"), ("b", "a"), 2)
    assert "".join(ratings.item_ids[item] for item in ratings.seen_items(1)) == seen


def test_an_item_that_was_passed_over_and_later_clicked_is_one_click():
    rows = [("me", "a", 0), ("me", "a", 1), ("me", "a", 0)]
    ratings = read_ratings(pd.DataFrame(rows, columns=["user", "item", "click"]))
    assert ratings.seen_items(0).tolist() == [0]
