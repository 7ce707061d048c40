"""Files as people save them give the ratings of a clean file."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from contrashift.cli.main import main
from contrashift.data.reading.reader import read_entries, read_ratings

ROWS = [("007", "b", 4.5), ("7", "b", 0.0), ("Na", "10", -2.0), ("Zoë", "10", 3.0), ("7", "a", 1.0)]
HEADER = "user,item,rating\n"


def lines(form="{u},{i},{r}"):
    return "".join(
        form.format(u=u, i=i, r=r, comma=str(r).replace(".", ",")) + "\n" for u, i, r in ROWS
    )


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


CLEAN = HEADER + lines()
FORMS = {
    "clean": CLEAN,
    "no header": lines(),
    "tabs and a time": lines("{u}\t{i}\t{r}\t881250949"),
    "a time as NumPy writes it": lines("{u} {i} {r} 8.81250949e+08"),
    "double colons": lines("{u}::{i}::{r}::0"),
    "bars": lines("{u}|{i}|{r}"),
    "aligned with spaces": lines("  {u:6} {i:4}\t{r} "),
    "spaces after commas": "user, item, rating\n" + lines("{u}, {i}, {r}"),
    "decimal commas": "User;Item;Rating\n" + lines("{u};{i};{comma}"),
    "decimal commas without a header": lines("{u};{i};{comma}"),
    "decimal commas and spaces": lines("{u} {i} {comma}"),
    "quoted decimal commas": HEADER + lines('{u},{i},"{comma}"'),
    "all quoted": '"user","item","rating"\n' + lines('"{u}","{i}","{r}"'),
    "another order": "RATING,when,movie_id,userId\n" + lines("{r},2020-01-01,{i},{u}"),
    "a name beside the id": "user,User ID,item,score\n" + lines("Kim,{u},{i},{r}"),
    "pandas's index": "," + HEADER + lines("0,{u},{i},{r}"),
    "RecBole's header": "user_id:token\titem_id:token\trating:float\n" + lines("{u}\t{i}\t{r}"),
    "an unknown header": "wer,was,Note\n" + lines(),
    "a title": "Ratings, as of 2024\n\n" + CLEAN,
    "a padded title": "Our ratings,,\nRows,5,\n,,\n" + CLEAN,
    "a title and no header": "Our ratings\n" + lines(),
    "Excel's separator line": "sep=;\nuser;item;rating\n" + lines("{u};{i};{r}"),
    "empty rows": "\n" + HEADER + lines("{u},{i},{r}\n\n,,\n  "),
    "an unnamed last column": "user,item,rating,\n" + lines("{u},{i},{r},0"),
    "an unnamed rating column": "user,item,\n" + lines(),
    "a title as the item": "user,title,verdict\n" + lines(),
    "a name with a time inside": "user,item,sentiment\n" + lines(),
    "R's row numbers": pd.DataFrame(ROWS, range(1, 6), HEADER.strip().split(",")).to_csv(
        index_label=False
    ),
    "a time before the rating": lines("{u},{i},881250949,{r}"),
    "trailing separators": HEADER + lines("{u},{i},{r},"),
    "reviews over lines": "user,item,rating,review\n" + lines('{u},{i},{r},"so;so,\n""fine"""'),
    "no last newline": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": lines().encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Latin-1": CLEAN.encode("latin-1"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 at another level": bz2.compress(CLEAN.encode(), 5),
    "numpy's header": "# user item rating\n" + lines("{u} {i} {r}"),
    "comments": "% made on 3 May\n% user item rating\n" + lines("{u} {i} {r}"),
    "two tabs": lines("{u}\t{i}\t\t{r}"),
    "pandas's index and no names": pd.DataFrame(ROWS).to_csv(),
    "a place as the item": "userID,placeID,rating,food_rating\n" + lines("{u},{i},{r},1"),
    "a long review": "user,item,rating,review\n" + lines('{u},{i},{r},"' + "so\n" * 50_000 + '"'),
    "escaped quotes": "user;item;note;rating\n" + lines('{u};{i};"a \\"b;c\\" d";{r}'),
    "JSON Lines": lines('{{"overall": {r}, "reviewerID": "{u}", "asin": "{i}"}}'),
    "JSON under comments": "# mine\n\n// May\n"
    + lines('{{"user":"{u}","item":"{i}","rating":{r}}}'),
    "JSON in a comment": '# {"made": "3 May"}\n' + lines(),
    "JSON": pd.DataFrame(ROWS, columns=["user", "item", "rating"]).to_json(orient="records"),
    "zip with notes": zipped({"survey/ReadMe.txt": "Hello", "survey/answers.csv": CLEAN}),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"export/mine.csv": CLEAN, "__MACOSX/export/._mine.csv": "\0"}),
    "zip with other files": zipped({"README": "Hello", "ratings.tsv": lines("{u}\t{i}\t{r}")}),
    "Parquet": pd.DataFrame(ROWS, columns=["userId", "movieId", "rating"]).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(form, saved, triples):
    assert triples(saved(FORMS[form])) == ROWS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines("{r},x,{i},{u}"), {"axes": [4, 3], "value": 1}),
        ("a,b,c,d\n" + lines("{i},{u},9,{r}"), {"axes": ["B", "a"], "value": "d"}),
        ("user_id,user,item,rating\n" + lines("1,{u},{i},{r}"), {"axes": ["user", "item"]}),
        (lines("{u}^{i}^{r}"), {"separator": "^"}),
        (lines("{u}\t{i}\t{r}"), {"separator": "tab"}),
        ("0,1,2\n" + lines(), {"header": True, "axes": ["0", "1"], "value": "2"}),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    ],
)
def test_options_override_the_rules(content, options, saved, triples):
    assert triples(saved(content), **options) == ROWS


def test_a_file_that_was_unpacked_may_keep_its_name(saved, triples):
    assert triples(saved(CLEAN, "ratings.csv.gz")) == ROWS


def test_no_header_keeps_a_row_that_looks_like_one(saved, triples):
    assert triples(saved("user,item,1\nkim,book,2\n"), header=False)[0] == ("user", "item", 1)


@pytest.mark.parametrize(("mark", "expected"), [(",", [1.234, 12]), (".", [1234, 12])])
def test_the_decimal_mark_settles_a_thousand(mark, expected, saved):
    path = saved("a;x;1,234\nb;x;12\n")
    assert list(read_ratings(path, decimal=mark, clicks=False).values) == expected


def test_rows_are_numbered_by_first_appearance(saved):
    ratings = read_ratings(saved(CLEAN))
    assert (ratings.user_ids, ratings.item_ids) == (("007", "7", "Na", "Zoë"), ("b", "10", "a"))
    assert list(ratings.users) == [0, 1, 2, 3, 1]


def test_what_is_skipped_or_assumed_is_said(saved, caplog):
    read_ratings(saved("Our ratings\nwer,was,Note\n1,\xe9,1\n1.0,e\u0301,2\n"))
    assert "skipping line 1" in caplog.text
    assert "taking the column 'wer' as the user" in caplog.text
    assert "user '1' is not '1.0'" in caplog.text
    assert r"item '\xe9' is not 'e\u0301'" in caplog.text


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("last", [("b", "y", 3), ("a", "x", 6)]),
        ("first", [("a", "x", 1), ("b", "y", 3)]),
        ("mean", [("a", "x", 3), ("b", "y", 3)]),
    ],
)
def test_repeats_are_counted_and_resolved(rule, expected, saved, triples, caplog):
    assert triples(saved("a,x,1\na,x,2\nb,y,3\na,x,6\n"), duplicates=rule) == expected
    assert "2 rows repeat" in caplog.text
    assert f"keeping the {rule}" in caplog.text


def test_a_tensor_repeats_only_where_every_axis_does(saved):
    path = saved("userid,itemid,rating,Time\n1,x,2,NA\n1,x,3,Weekend\n1,x,4,NA\n")
    entries = read_entries(path, axes=["user", "item", "time"])
    assert entries.to_dict("list") == {
        "user": ["1", "1"],
        "item": ["x", "x"],
        "time": ["Weekend", "NA"],
        "rating": [3, 4],
    }


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"movieId": [5, 6], "userId": [196, 7], "rating": [0, 2.5]}),
        pd.DataFrame(
            {"user": [196.0, np.nan, 7], "item": [5, None, "6"], "rating": [0, None, 2.5]}
        ),
        pd.DataFrame(
            {"user": ["196", "7"], "item": [5, 6], "rating": ["0", "2,5"]}, dtype="category"
        ),
        pd.DataFrame([(196, 5, 0), (7, 6, 2.5)]),
        pd.DataFrame({"user": [196, 7], "item": [5, 6], "rating": [0, 2.5]}).set_index("user"),
    ],
)
def test_frames(frame, triples):
    assert triples(frame) == [("196", "5", 0), ("7", "6", 2.5)]


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_libraries_frames(library, triples):
    module = pytest.importorskip(library)
    columns = {"userId": [2**60 + 1, None, 7], "item": ["5", None, "6"], "rating": [0.0, None, 2.5]}
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    assert triples(frame) == [(str(2**60 + 1), "5", 0), ("7", "6", 2.5)]


def test_numbers_keep_every_digit(saved, triples):
    values = np.random.default_rng(0).normal(size=50)
    frame = pd.DataFrame({"user": 2**60 + np.arange(50), "item": "x", "rating": values})
    expected = [(str(2**60 + row), "x", value) for row, value in enumerate(values)]
    for source in (frame, saved(frame.to_csv(index=False)), saved(frame.to_parquet(), "p")):
        assert triples(source) == expected


def test_a_member_of_an_archive_and_a_pattern(saved, triples):
    archive = saved(zipped({"a.csv": "1,1,1\n", "in/b.csv": CLEAN}), "two.zip")
    assert triples(archive / "in" / "b.csv") == ROWS
    saved("z,z,5\n", "part-2.csv")
    assert triples(saved(CLEAN, "part-1.csv").with_name("part-*.csv")) == [*ROWS, ("z", "z", 5)]


@pytest.mark.parametrize(
    ("ratings", "name", "titles"),
    [
        ("u.data", "u.item", "1|Léon, the (1994)|01-Jan-1994||0|1\n2|B|||0|0\n".encode("latin-1")),
        ("ratings.dat", "movies.dat", "1::Léon, the (1994)::Crime|Drama\n2::B::Drama\n"),
        ("ratings.csv", "movies.csv", 'movieId,title,genres\n1,"Léon, the (1994)",A|B\n2,B,C\n'),
        ("mv_1.txt", "movie_titles.txt", "1,1994,Léon, the\n2,NULL,B\n"),
        (
            "ml-100k.inter",
            "ml-100k.item",
            "item_id:token\tmovie_title:token_seq\trelease_year:token\n"
            "1\tLéon, the\t1994\n2\tB\t?\n",
        ),
    ],
)
def test_published_titles_are_found(ratings, name, titles, saved):
    saved(titles, name)
    found = read_ratings(saved("9,2,1\n9,1,2\n9,3,3\n", ratings)).titles
    assert found == ("B", "Léon, the (1994)", None)


def test_own_titles(saved):
    path = saved("user,item,rating\n9,2,1\n9,1,2\n")
    for titles in (
        saved("Name;ID\nA, an;1\nB;2\n", "t1"),
        saved("id,title\n1,A, an\n2,B\n", "t2"),
        saved('title,id\n"A, an",1\nB,2\n"C; D",3\n', "t3"),
        saved('title,id\n"A, an",1\nB,2\nC; D,3\n', "t4"),
        saved('id,original_title,title\n1,,"A, an"\n2,Be,B\n', "t5"),
        saved('id,title\n1.0,"A, an"\n2.0,B\n', "t6"),
        {1: "A, an", "2": "B"},
        pd.Series(["A, an", "B"], [1, 2]),
    ):
        assert read_ratings(path, titles=titles).titles == ("B", "A, an")
    assert read_ratings(saved("user,item,title,rating\n9,2,B,1\n9,1,,2\n")).titles == ("B", None)


def test_titles_with_escaped_quotation_marks(saved):
    titles = saved('"ISBN";"Title"\n"1";"The \\"Tin\\" Bay"\n"2";"On \\"Fog\\""\n', "titles")
    found = read_ratings(saved("9,1,1\n9,2,2\n"), titles=titles).titles
    assert found == ('The "Tin" Bay', 'On "Fog"')


def test_inspect_hints_that_the_item_may_stand_first(saved, capsys):
    path = str(saved("".join(f"P{n % 2},C{n},{n % 5 + 1}\n" for n in range(20))))
    for flags, is_hinted in (([], True), (["--axes", "2,1"], False)):
        assert main(["inspect", path, *flags]) == 0
        assert ("add --axes 2,1" in capsys.readouterr().err) == is_hinted


STARS = "".join(f"{n % 9},{n},{n % 5 + 1}\n" for n in range(200))


@pytest.mark.parametrize(
    ("content", "titles", "warning"),
    [
        (STARS, "0|A|Drama\n", None),
        ("0,1,2\n" + STARS.replace("\n0,", "\nu,")[6:], None, "line 1 is read as a header"),
    ],
    ids=["clean", "positions"],
)
def test_a_doubtful_first_line_is_warned_of(content, titles, warning, saved, caplog):
    read_ratings(saved(content), titles=titles and saved(titles, "names"))
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


def test_movielens_reads_as_surprise_reads_it(real_data):
    surprise = pytest.importorskip("surprise")
    path = real_data("ml-100k") / "u.data"
    data = surprise.Dataset.load_from_file(str(path), surprise.Reader("ml-100k"))
    ratings = read_ratings(path)
    columns = (c[ratings.by_user].tolist() for c in (ratings.users, ratings.items, ratings.values))
    assert list(zip(*columns, strict=True)) == list(data.build_full_trainset().all_ratings())
    assert ratings.title(0) == "Kolya (1996)"
