"""What cannot be read for certain is refused, with its cause and its line."""

import gzip
import tarfile
import zipfile

import pandas as pd
import pytest

from contrashift.data.reading import text
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError

HEADER = "user,item,rating\n"
GOOD = "".join(f"u{row},i{row},3\n" for row in range(5))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "a header and no rows"),
        ("1\n3\n", "expected the fields user, item"),
        (HEADER + "a,x,2021-03-08\n", "line 2: '2021-03-08' is a date or a time, not a rating"),
        ('{"user": 1, "item": 2, "rating": 3}\n{"user": 1, "item": 3}\n', "row 2: the rating is"),
        (tarfile.TarInfo("ratings.csv").tobuf(), "unpack a tar archive"),
        ("Title\n" + HEADER + "\n \n,,\na,x,1\na,y,\n", "line 7: the rating is missing"),
        (HEADER + "a,x,five\nb,x,five\n" + GOOD, r"line 2: the rating 'five' .* \(2 rows"),
        (HEADER + GOOD + "a,x,NaN\n", "line 7: the rating 'NaN' is not a number"),
        (HEADER + GOOD + "a,x,1e999\n", "line 7: the rating '1e999' is too large"),
        (HEADER + GOOD + "a,,1\n", "line 7: the item is missing"),
        (HEADER + GOOD + HEADER + GOOD, "line 7: the rating 'rating'"),
        ('user,item,rating,note\na,x,1,"b\nc"\na,y,?,\n', r"line 4: the rating '\?'"),
        # A faulty first row is neither a title nor a header.
        ("a,x,\n" + GOOD, "line 1: the rating is missing"),
        ("a,x,NA\n" + GOOD, "line 1: the rating 'NA'"),
        ("u1,x,five\n" + GOOD, "line 1: the rating 'five'"),
        ("1,2\n" + GOOD, "line 1: expected 3 fields and found 2"),
        ("u0,i9\n" + GOOD, "line 1: expected 3 fields and found 2"),
        ("1 2 3 99\n1 3 4 99\n1 4  99\n", "line 3: expected 4 fields and found 3"),
        (HEADER + GOOD + "a,x,3,5\n", "line 7: expected 3 fields and found 4"),
        (HEADER + "a,x,3,5\na,y,4,0\n", "line 2: expected 3 fields and found 4"),
        ('user,item,rating,note\na,x,1,"oh\na,y,2,\n', "line 2: a quotation mark is not closed"),
        ("user,item,rating\n" + GOOD + 'a,x,"1\n', "line 7: a quotation mark is not closed"),
        ("a;x;1,234\nb;x;12\n", "line 1: the rating '1,234' may have a decimal mark or"),
        ("a;x;2,5\nb;x;1.234\n", "line 2: the rating '1.234' may have"),
        ("user,item_id,movie_id,rating\n1,2,3,4\n", "'item_id' and 'movie_id' could each"),
        ("user,item,a,b\n1,2,3,4\n", "usual name for the rating"),
        ((HEADER + GOOD).encode("utf-16-le"), "is not text.* utf-16-le"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-12], "damaged or incomplete"),
        (b"PK\x03\x04 and no more", "damaged or incomplete"),
        (b"PAR1 and no more", "damaged or incomplete"),
        ("1:\n7,3,2005-01-01\n\n2:\n7,,2005-01-01\n", "line 5: the rating is missing"),
        ("1:\n2:\n", "holds no ratings"),
    ],
)
def test_faulty_files(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"duplicates": "error"}, "1 row repeats .* user 'u0', item 'i0'"),
        ({"duplicates": "sum"}, "duplicates must be one of"),
        ({"lines": "rows"}, "lines must be users or baskets"),
        ({"time": "when"}, "no column for 'when'"),
        ({"axes": "user,item"}, "at least two columns"),
        ({"axes": ["user", "book"]}, "no column for 'book'"),
        ({"axes": [1, 9]}, "no column 9"),
        ({"axes": [1, 1]}, "named twice"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"separator": ";"}, "set the separator"),
        ({"titles": "nowhere.csv"}, "nowhere.csv does not exist"),
    ],
)
def test_faulty_options(options, message, saved):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(HEADER + GOOD + "u0,i0,1\n"), **options)


def test_a_frame_s_dates_are_not_ratings():
    times = pd.to_datetime(["2021-03-08"])
    with pytest.raises(InputError, match="is a date or a time, not a rating"):
        read_ratings(pd.DataFrame({"user": [1], "item": [2], "rating": times}))


def test_an_open_quotation_mark_does_not_swallow_titles(saved):
    with pytest.raises(InputError, match="a quotation mark is not closed before 'Up"):
        read_ratings(saved(GOOD), titles=saved('i0,Heat\ni1,"Up\ni2,Jaws\ni3,Fargo\n', "titles"))


def test_a_frame_s_row_is_named_by_its_label():
    frame = pd.DataFrame({"user": [None, 1, 2], "item": [None, 1, 2], "rating": [None, 1, None]})
    with pytest.raises(InputError, match="row c: the rating is missing"):
        read_ratings(frame.set_axis(list("abc")))


@pytest.mark.parametrize(
    ("members", "message"),
    [(["a.csv", "b.csv"], r"several files \(a.csv, b.csv\)"), (["[Content_Types].xml"], "as CSV")],
)
def test_unclear_archives(members, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "z", "w") as archive:
        for member in members:
            archive.writestr(member, GOOD)
    with pytest.raises(InputError, match=message):
        read_ratings(tmp_path / "z")


@pytest.mark.parametrize(("limit", "message"), [("MAX_ROWS", "rows"), ("MAX_BYTES", "GB")])
def test_limits_hold_for_what_a_file_unpacks_to(limit, message, saved, monkeypatch):
    frame = pd.DataFrame({"user": range(5000), "item": 1, "rating": 1})
    packed = gzip.compress(b"1,1,1\n" * 5000)
    assert len(packed) < 1000
    monkeypatch.setattr(text, limit, 1000)
    for content in (packed, frame.to_parquet()):
        with pytest.raises(InputError, match=f"{message}, the most that is read"):
            read_ratings(saved(content))


def test_an_endless_line_is_refused_at_its_start(saved):
    with pytest.raises(InputError, match="a line is longer than 4 MB"):
        read_ratings(saved(gzip.compress(b"a" * 5_000_000, 1)))


def test_an_archive_that_swells_is_refused_early(saved):
    with pytest.raises(InputError, match="unpacks to over 50 times its size"):
        read_ratings(saved(gzip.compress((b"1" * 995 + b",1,1\n") * 1000) * 300))


def test_a_git_lfs_pointer_is_not_three_clicks(saved):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1979173\n"
    with pytest.raises(InputError, match="git lfs pull"):
        read_ratings(saved(pointer))
