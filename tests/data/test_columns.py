"""Columns are taken by their names or their order, and a refusal shows the file."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError

_random = np.random.default_rng(0)
_users, _items = np.nonzero(_random.random((25, 30)) < 0.3)
SHOP = pd.DataFrame(
    {
        "user": _users + 500,
        "item": _items + 200,
        "rating": _random.integers(1, 6, len(_users)),
        "weekday": _random.integers(1, 8, len(_users)),
        "key": np.arange(len(_users)) + 9000,
        "genre": _items % 4,
        "stamp": 1_600_000_000 + 50 * np.arange(len(_users)) // 100,
        "review": _random.choice(["Fine", "Dull", "Great fun"], len(_users)),
        "date": [f"2024-02-{day:02}" for day in _random.integers(1, 29, len(_users))],
        "shelf": _items + 1,
        "name": [f"Film {item}" for item in _items],
    }
)
ROWS = [(str(u), str(i), r) for u, i, r in SHOP[["user", "item", "rating"]].to_numpy()]


def table(columns, header=False):
    return SHOP[columns.split()].to_csv(index=False, header=header and header.split())


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ("user item stamp rating", False),
        ("date user item rating", False),
        ("user date item rating stamp", False),
        ("user item rating", "user item time_rating"),
        ("user item rating", "user item label"),
        ("date user item rating", "when who what verdict"),
        ("key rating genre item user", "id Stars genre ProductID CustomerID"),
        ("user item genre rating", "user item quantity rating"),
    ],
)
def test_names_or_the_order_decide(columns, header, saved, triples):
    assert triples(saved(table(columns, header))) == ROWS


@pytest.mark.parametrize("clicks", [None, True])
@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ("user rating item", False),
        ("user rating shelf", False),
        ("rating user item", False),
        ("user review item", False),
        ("key user item", False),
        ("key user item rating", False),
        ("user item weekday rating", False),
        ("user stamp genre weekday item", False),
        ("stamp item rating", False),
        ("user date rating", False),
        ("user rating item", "a b c"),
        ("key item user", "bill code buyer"),
        ("user item genre rating", "user item rating my_rating"),
    ],
)
def test_anything_else_is_refused_until_the_columns_are_given(
    columns, header, clicks, saved, triples
):
    path, names = saved(table(columns, header)), columns.split()
    with pytest.raises(InputError, match="--axes USER,ITEM"):
        read_ratings(path, clicks=clicks)
    if {"user", "item", "rating"} <= set(names):
        user, item, rating = (names.index(name) + 1 for name in ("user", "item", "rating"))
        assert triples(path, axes=[user, item], value=rating) == ROWS


def test_a_time_between_the_ids_is_no_item(saved, triples):
    assert triples(saved(table("user stamp item"))) == [(user, item, 1) for user, item, _ in ROWS]


def test_a_refusal_shows_each_column_and_suggests_none(saved):
    with pytest.raises(InputError) as refusal:
        read_ratings(saved("a,b,c,d\n1,x,4,9\n1,y,5,8\n2,y,4,7\n"))
    *view, flags = str(refusal.value).splitlines()[2:]
    assert [line.split(maxsplit=3) for line in view[1::2]] == [
        ["2", "'b'", "2", "'x', 'y'"],
        ["4", "'d'", "3", "'9', '8', '7'"],
    ]
    assert not any(map(str.isdigit, flags))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Watched Date,Name,Year,Address,Rating\n", "2024-01-0{r},Film {n},199{r},/f/{n},{r}\n"),
        ("Const,Your Rating,Title,Genre\n", "t{n},{r},Film {n},Drama\n"),
        ("title,rating\n", "Film {n},{r}\n"),
        ("", "Film{n},{r}\n"),
    ],
)
def test_one_person_s_export_is_told_apart(header, row, saved):
    rows = "".join(row.format(n=n, r=n % 5 + 1) for n in range(15))
    with pytest.raises(InputError, match="one person's ratings"):
        read_ratings(saved(header + rows))


# Invented rows in the layouts that other tools and shops publish.
LAYOUTS = {
    "RecBole": (
        "user_id:token\titem_id:token\trating:float\ttimestamp:float",
        "{u}\t{i}\t{r}\t{t}",
    ),
    "RecBole's Yelp": (
        "review_id:token\tuser_id:token\tbusiness_id:token\tstars:float\tuseful:float\tdate:float",
        "r{n}\t{u}\t{i}\t{r}\t0\t{t}",
    ),
    "RecBole's clicks": ("user_id:token\titem_id:token\ttimestamp:float", "{u}\t{i}\t{t}.0"),
    "counted visits": (
        "user_id:token\titem_id:token\ttimestamp:float\tlatitude:float\tnum_repeat:float",
        "{u}\t{i}\t{t}\t30.2\t2",
    ),
    "SASRec": ("", "{u} {i}"),
    "Surprise": ("", "{u}\t{i}\t{r}\t{t}"),
    "Online Retail": (
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country",
        "5{n},{i},Mug {i},6,{d:%m/%d/%Y %H:%M},2.55,{u},France",
    ),
    "Shopify": (
        "Name,Email,Financial Status,Paid at,Subtotal,Total,Created at,Lineitem quantity,"
        "Lineitem name,Lineitem price,Lineitem sku,Billing Name,Tax 1 Value",
        "#1{n},{u},,,9.5,9.5,{d:%Y-%m-%d %H:%M:%S} +0000,1,Mug {i},9.5,{i},Kim,",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_published_layouts_need_no_option(layout, saved, triples):
    header, row = LAYOUTS[layout]
    times = 1_600_000_020 + 6000 * np.arange(len(ROWS))
    rows = [
        row.format(n=n, u=u, i=i, r=r, t=t, d=pd.Timestamp(t, unit="s"))
        for n, ((u, i, r), t) in enumerate(zip(ROWS, times, strict=True))
    ]
    path = saved("\n".join([header, *rows]))
    assert triples(path) == [(u, i, r if "{r}" in row else 1) for u, i, r in ROWS]
    np.testing.assert_array_equal(read_ratings(path).times, None if layout == "SASRec" else times)


def test_gowalla_s_check_ins_need_the_columns(saved, triples):
    path = saved("".join(f"{u}\t2010-10-19T23:55:27Z\t30.{i}\t-97.{i}\t{i}\n" for u, i, _ in ROWS))
    with pytest.raises(InputError, match="--axes"):
        read_ratings(path, clicks=True)
    assert triples(path, axes=[1, 5], clicks=True) == [(u, i, 1) for u, i, _ in ROWS]


def test_instacart_s_counter_is_no_rating_and_its_flag_no_label(saved, triples):
    rows = "".join(f"{u},{i},{r},{r % 2}\n" for u, i, r in ROWS)
    path = saved("order_id,product_id,add_to_cart_order,reordered\n" + rows)
    for options in ({}, {"axes": [1, 2]}):
        with pytest.raises(InputError, match="--clicks"):
            read_ratings(path, **options)
    assert triples(path, axes=[1, 2], clicks=True) == [(u, i, 1) for u, i, _ in ROWS]


def test_a_title_is_the_item_s_only_if_its_rows_agree():
    names = [f"Film {item}" for item in SHOP["item"]]
    assert read_ratings(SHOP.assign(title=["A typo", *names[1:]])).titles[1] == names[1]
    assert read_ratings(SHOP.assign(title=SHOP["review"])).titles is None


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("maker_id,item_id,title\n", "{other},{id},Film {id}\n"),
        ("maker_id,id,name\n", "{other},{id},Film {id}\n"),
        ("book_id,number,title\n", "7{id},{id},Film {id}\n"),
        ("Our films,,\n\nRank,Title,Code\n", "{n},Film {id},{id}\n"),
        ("", "Film {id},{id}\n"),
        ("", "{id};1999;Film {id};Drama\n"),
    ],
)
def test_titles_go_by_the_column_that_holds_the_items_ids(header, row, saved):
    rows = "".join(row.format(n=n, id=200 + n, other=229 - n) for n in range(30))
    ratings = read_ratings(SHOP, titles=saved(header + rows))
    assert ratings.titles == tuple(f"Film {item}" for item in ratings.item_ids)


@pytest.mark.parametrize(
    ("header", "message"),
    [("a_id,b_id,title,x", "columns 1 and 2 could each"), ("item,b,genre,label", "named title")],
)
def test_unclear_titles_are_refused(header, message, saved):
    rows = "".join(f"\n{200 + n},{229 - n},Drama,Film {n}" for n in range(30))
    with pytest.raises(InputError, match=message):
        read_ratings(SHOP, titles=saved(header + rows))


def test_of_several_tables_the_ratings_are_suggested(tmp_path, triples):
    with zipfile.ZipFile(path := tmp_path / "shop.zip", "w") as archive:
        archive.writestr("shop/a_history.csv", table("user item date key stamp"))
        archive.writestr("shop/shop_ratings.csv", table("user item rating"))
    with pytest.raises(InputError, match="several files") as refusal:
        read_ratings(path)
    assert triples(str(refusal.value).partition("as in ")[2]) == ROWS


@pytest.mark.parametrize(("member", "message"), [("content.xml", "as CSV"), ("a.csv", "unpack it")])
def test_an_archive_in_an_archive_is_named(member, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "inner", "w") as inner:
        inner.writestr(member, "1,2,3\n")
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as outer:
        outer.write(tmp_path / "inner", "answers")
    with pytest.raises(InputError, match=message):
        read_ratings(tmp_path / "outer.zip")
