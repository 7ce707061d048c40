"""Times are kept as seconds, and the latest of repeated entries counts."""

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift.data.reading.reader import read_entries, read_ratings
from contrashift.errors import InputError

# 31 January and 1 February 2024, at midnight UTC.
SECONDS = [1_706_659_200, 1_706_745_600]


@pytest.mark.parametrize(
    "cells",
    [
        SECONDS,
        [1000 * second for second in SECONDS],
        [10**9 * second for second in SECONDS],
        ["2024-01-31", "2024-02-01"],
        ["2024/01/31", "2024/02/01"],
        [20240131, 20240201],
        ["2024-01-31 00:00:00 UTC", "2024-02-01 00:00:00 UTC"],
        ["2024/01/31 1:00:00 AM GMT+1", "2024/01/31 7:00:00 PM GMT-5"],
        ["Tue Jan 30 17:00:00 -0700 2024", "Thu Feb 01 00:00:00 +0000 2024"],
        ["January 31, 2024", "February 1, 2024"],
        ["1/31/24", "2/1/24"],
        ["31.01.24", "01.02.24"],
        ["31/01/2024", "01/02/2024 00:00"],
        ["2024-01-31T01:00:00+01:00", "2024-02-01T00:00:00Z"],
        ["31.01.2024", "01.02.2024"],
        ["1/31/2024 0:00", "2/1/2024 0:00"],
        ["31 Jan 2024", "01 Feb 2024"],
        pd.to_datetime(SECONDS, unit="s"),
        pd.to_datetime(SECONDS, unit="s", utc=True).tz_convert("Asia/Tokyo"),
    ],
    ids=range(19),
)
def test_times_become_seconds(cells, saved):
    frame = pd.DataFrame({"user": "a", "item": ["x", "y"], "rating": [1, 2], "date": cells})
    for source in (frame, saved(frame.to_csv(index=False)), saved(frame.to_parquet(), "p")):
        assert read_ratings(source).times.tolist() == SECONDS


def test_a_day_that_could_be_the_month_is_not_guessed(saved, caplog):
    path = saved("user,item,rating,date\na,x,1,01/02/2024\na,y,2,02/01/2024\n")
    assert read_ratings(path).times is None
    assert "the times in column 4 are unclear" in caplog.text


def test_unclear_dates_do_not_let_the_order_of_rows_decide(saved):
    text = "user,item,rating,date\na,x,1,01/03/2024\na,x,5,02/01/2024\n"
    with pytest.raises(InputError, match="the last of repeated ratings is unknown"):
        read_ratings(saved(text))
    assert read_ratings(saved(text), duplicates="mean").values.tolist() == [3]
    assert read_ratings(saved(text.replace("/", "."))).values.tolist() == [1]


def test_a_missing_time_is_nan_and_any_column_can_be_named(saved):
    path = saved("user,item,rating,step\na,x,1,7\na,y,2,\n")
    assert read_ratings(path).times is None
    np.testing.assert_array_equal(read_ratings(path, time="step").times, [7, np.nan])
    assert list(read_entries(path, time="step")) == ["user", "item", "rating"]


def test_a_placeholder_date_is_no_obstacle(saved):
    times = read_ratings(saved("a,x,1,2024-01-31\na,y,2,0001-01-01\na,z,2,9999-12-31\n")).times
    assert times[0] == SECONDS[0]


@pytest.mark.parametrize("name", ["released", "signup_date"])
def test_an_item_s_or_a_user_s_date_is_no_time_of_the_ratings(name, saved):
    assert read_ratings(saved(f"user,item,rating,{name}\na,x,1,1999-03-01\n")).times is None


@pytest.mark.parametrize(
    ("options", "values", "times"),
    [
        ({}, [1, 3], [30, 15]),
        ({"duplicates": "first"}, [3, 5], [15, 10]),
        ({"duplicates": "mean"}, [10 / 3, 3], [30, 15]),
        ({"clicks": True}, [1, 1], [30, 15]),
        ({"clicks_from": 3}, [1], [15]),
    ],
)
def test_repeats_go_by_time(options, values, times, saved):
    path = saved("user,item,rating,timestamp\na,x,1,30\nb,x,3,15\na,x,5,10\na,x,4,20\n")
    ratings = read_ratings(path, **options)
    assert (ratings.values.tolist(), ratings.times.tolist()) == (values, times)


def test_completion_takes_the_latest_of_a_frame_s_repeats():
    frame = pd.DataFrame({"user": "a", "item": "x", "rating": [1, 5], "timestamp": [30, 10]})
    assert contrashift.complete(frame, duplicates="last").predict(frame[:1]) == [1]


@pytest.mark.parametrize(("name", "times"), [("date", SECONDS), ("timestamp", [45322, 45323])])
def test_five_digits_are_a_spreadsheet_s_days_only_in_a_column_of_dates(name, times):
    frame = pd.DataFrame({"user": "a", "item": ["x", "y"], "rating": [1, 5], name: [45322, 45323]})
    assert read_ratings(frame).times.tolist() == times


def test_a_month_between_the_ids_is_no_item(saved):
    ratings = read_ratings(saved("a,2024-01,x\na,2024-02,y\nb,2024-02,x\n"))
    assert ratings.item_ids == ("x", "y")
    assert ratings.times[1] == SECONDS[1]
