"""Numbers that are not on the scale of the rest are refused, and a usual scale is read."""

import re

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift.cli.main import main
from contrashift.data.reading.reader import read_entries, read_ratings
from contrashift.errors import InputError

STARS = [4, 2, 5, 3, 1]
HALVES = [n / 2 for n in range(1, 11)]


def listed(values, last="u0", name="rating"):
    users = [*(f"u{row % 3}" for row in range(len(values) - 1)), last]
    return pd.DataFrame({"user": users, "item": range(len(values)), name: values})


@pytest.mark.parametrize("times", [6, 200])
@pytest.mark.parametrize(
    ("usual", "odd", "last", "message"),
    [
        (STARS, [3], "Grand Total", "the user 'Grand Total' looks like a total"),
        (STARS, [3.1], "Mean", "the user 'Mean' looks like a total"),
        (STARS, [15], "合計", r"15 lies outside .* 1 to 5 \(user '合計'"),
        (STARS, [7], "u0", "--unrated=7"),
        (STARS, [10], "u0", "--unrated=10"),
        (STARS, [45, 35, 25], "u0", "1 to 5 .* 3 rows|no usual scale"),
        (list(range(1, 11)), [18, 25, 31, 44, 52, 67], "u0", "1 to 10|no usual scale"),
        (HALVES, [-99], "u0", "--unrated=-99"),
        (list(range(1, 8)), [9], "u0", "1 to 7"),
        (list(range(0, 101, 10)), [999], "u0", "0 to 100"),
        ([0, 1], [99], "u0", "no usual scale"),
        ([0.13, 0.5, 0.77, 0.92], [5], "u0", "0.13 to 0.92"),
        ([*STARS, 9], [], "u0", "--unrated=9"),
        ([*STARS, *[99] * 9], [], "u0", "--unrated=99"),
        ([*STARS, 8, 9], [], "u0", "8 lies outside .* 1 to 5"),
        ([*STARS, -8, -9], [], "u0", "-8 lies outside .* 1 to 5"),
        ([7, 8, -1, 10], [], "u0", "--unrated=-1"),
        ([*STARS, *[0] * 9], [], "u0", "--unrated 0"),
        (STARS, [0], "u0", "--unrated 0"),
        ([*[5] * 20, *[4] * 9, 3, 3, 2, 1, *[0] * 9], [], "u0", "--unrated 0"),
        (list(range(1, 11)), [0], "u0", "--unrated 0"),
        ([0, 1, 1, 1], [9], "u0", "--unrated 0"),
        (list(range(0, 101, 7)), [-1], "u0", "--unrated=-1"),
        ([2019, 2020, 2021], [], "u0", "no usual scale"),
        ([1, 3, 1, 12, 2, 40, 900], [], "u0", "amounts.*--clicks"),
        ([0.4, 3.5, 1.2, 17.1, 2.2, 40.5, 233.33333333], [], "u0", "amounts.*--clicks"),
        ([881250949, 881250950], [], "u0", "no usual scale"),
    ],
)
def test_strays_are_refused_until_the_scale_is_declared(usual, odd, last, message, times):
    frame = listed(usual * times + odd, last)
    with pytest.raises(InputError, match=message) as refusal:
        read_entries(frame)
    ends = re.search(r"--scale=([-\d.]+),([\d.]+)", str(refusal.value)).groups()
    assert len(read_entries(frame, scale=list(map(float, ends)))) == len(frame)


@pytest.mark.parametrize("zeros", [1, 100, 300, 600, 2000])
def test_zeros_among_stars_are_refused_however_many(zeros):
    values = np.repeat(range(6), [zeros, 600, 1100, 2700, 3400, 2100])
    with pytest.raises(InputError, match="--unrated 0"):
        read_ratings(listed(values))
    with pytest.raises(InputError, match="--unrated 0"):
        read_ratings(listed([*values, 99]), unrated=99)
    assert read_ratings(listed(values), unrated=0).scale == (1, 5)


def test_the_next_level_above_a_usual_top_is_a_stray_if_far_rarer():
    with pytest.raises(InputError, match="row 1000: the rating 6 lies outside"):
        read_entries(listed([*STARS * 200, 6]))


@pytest.mark.parametrize("times", [1, 200])
@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        (STARS, [0.5]),
        ([3, 4, 5], [1]),
        ([1, 2, 3], [5]),
        ([1, 2, 3, 4], [5]),
        ([6, 7, 8, 9, 10], [1]),
        (list(range(1, 9)), [10]),
        (list(range(1, 7)), [7]),
        (list(range(70, 101, 5)), [0]),
        (list(range(20, 61, 5)), [95]),
        ([0, 1, 2], [-1]),
        ([1, 5], []),
        ([1, 2, 5], []),
        ([0, 1], []),
        ([1, 7, 10], []),
        ([-9.5, 0.2, 8.8], []),
    ],
)
def test_a_rare_end_of_a_scale_is_no_stray(usual, rare, times, caplog):
    values = usual * times + rare
    assert read_ratings(listed(values)).scale == (min(values), max(values))
    assert not caplog.messages


@pytest.mark.parametrize(
    "tally",
    [
        {1: 14, 2: 10, 3: 7, 4: 5, 5: 2, 6: 3, 7: 2},
        {5: 300, 15: 300, 25: 200, 35: 100, 45: 50, 55: 20, 65: 9, 75: 4, 85: 2, 95: 1},
    ],
)
def test_scales_that_lean_low_are_read(tally, caplog):
    values = np.repeat(list(tally), list(tally.values()))
    assert read_ratings(listed(values)).scale == (min(tally), max(tally))
    assert not caplog.messages


@pytest.mark.parametrize("size", [4, 60, 300])
@pytest.mark.parametrize("levels", [STARS, HALVES, range(1, 11), range(101)])
@pytest.mark.slow
def test_samples_of_real_scales_are_seldom_refused(levels, size):
    random, refused = np.random.default_rng(size), 0
    for _ in range(25):
        shares = np.exp(
            -(((np.linspace(0, 1, len(levels)) - random.uniform(0.5, 0.9)) / 0.35) ** 2)
        )
        try:
            read_entries(listed(random.choice(sorted(levels), size, p=shares / shares.sum())))
        except InputError:
            refused += 1
    assert refused <= 1


def test_the_line_is_that_of_the_file_which_holds_the_stray(saved, capsys):
    saved(listed(STARS * 9).to_csv(index=False), "part-1.csv")
    path = saved("user,item,rating\n\nkim,a,-1\nkim,b,3\nkim,c,77\n", "part-2.csv")
    command = ["inspect", str(path.with_name("part-*.csv")), "--unrated=-1"]
    assert main(command) == main([*command, "--scale", "1,10"]) == 1
    assert capsys.readouterr().err.count("part-2.csv, line 5: the rating 77 lies outside") == 2


def test_a_declared_scale_decides_what_is_liked(planted):
    rows = {"user": planted.users, "item": planted.items, "rating": planted.values}
    for scale, is_liked in ((None, True), ((1, 10), False)):
        reasons = contrashift.train(pd.DataFrame(rows), scale=scale).explain(0, size=10).reasons
        assert any(reason.opinion == "liked" for reason in reasons) == is_liked


@pytest.mark.parametrize("scale", [(5, 1), (1,), "15", (0, np.inf), 5])
def test_a_scale_is_two_rising_numbers(scale):
    with pytest.raises(InputError, match="scale must be"):
        read_ratings(listed(STARS), scale=scale)


@pytest.mark.parametrize("shift", [1, 2, 100, -50])
def test_one_user_s_shift_leaves_the_scale_of_the_others(shift):
    shifted = listed([value + shift for value in [*STARS, 5]]).assign(user="kim")
    assert read_ratings(pd.concat([listed(STARS * 200), shifted])).scale == (1, 5)


def test_two_groups_of_values_are_no_scale():
    with pytest.raises(InputError, match="no usual scale"):
        read_ratings(listed([1, 2, 3, 1001, 1002, 1003]))


def test_a_row_of_sums_is_no_shifted_user():
    table = pd.DataFrame(np.add.outer(range(10), range(5)) % 5 + 1.0, columns=list("abcde"))
    table.loc[0, "a"] = 2
    with pytest.raises(InputError, match="outside the scale"):
        read_ratings(pd.concat([table, table.sum().to_frame("Σ").T]), matrix=True)


def test_any_amounts_can_be_completed():
    hours = listed([0.4, 3.5, 1.2, 17.1, 2.2, 40.5, 233] * 6, name="hours")
    assert contrashift.complete(hours, value="hours", method="uc").predict(hours[:1]) == [0.4]


def test_a_measurement_far_from_the_others_can_be_completed():
    lengths = listed([0.4, 0.5, 0.7, 0.9, 1.3, 80])
    assert contrashift.complete(lengths).predict(lengths[-1:]) == [80]
    with pytest.raises(InputError, match="--unrated=99"):
        contrashift.complete(listed([*STARS * 3, 99]))
    with pytest.raises(InputError, match="98 lies outside"):
        contrashift.complete(listed([*STARS, 98, 99] * 3))


@pytest.mark.parametrize("size", [3, 6, 7])
def test_a_table_of_sums_can_be_completed(size):
    sums = pd.DataFrame([(a, b, a + b) for a in range(size) for b in range(size + size // 7)])
    assert contrashift.complete(sums[:-1]).predict(sums[-1:]) == pytest.approx([sums[2].max()])


def test_a_column_of_counts_is_known_by_its_name():
    assert read_ratings(listed(STARS, name="play_count")).kind == "clicks"
    assert read_ratings(listed(STARS, name="play_count"), scale=(1, 5)).kind == "ratings"
    assert len(read_entries(listed(STARS, name="account_reviews"), value=3)) == 5


def test_a_mark_for_unrated_is_no_click_but_a_high_count_is():
    with pytest.raises(InputError, match="--unrated=99"):
        read_ratings(listed([*STARS, 99] * 9), clicks_from=4)
    assert len(read_ratings(listed([1, 3, 1, 12, 2, 40, 900] * 9), clicks_from=4)) == 27
    ratios = listed([*np.linspace(0.1, 1.9, 100), 2.5, 40.2, 573.5], name="watch_ratio")
    assert len(read_ratings(ratios, value="watch_ratio", clicks_from=2)) == 3


def test_equal_ratings_on_request_still_rank_the_items(planted):
    rows = pd.DataFrame({"user": planted.users, "item": planted.items, "rating": 100})
    best = contrashift.train(rows, "svd", scale=(0, 100)).recommend(0)
    assert len({each.score for each in best}) == len(best)


@pytest.mark.parametrize(
    ("written", "unrated"), [("-1.0", -1), ("99", "99"), ("", "NA"), ("x", "x")]
)
def test_unrated_rows_are_left_out(written, unrated, saved, triples, caplog):
    path = saved(f"user,item,rating\nc,z,{written}\na,x,4\nb,x,0\n")
    assert triples(path, unrated=unrated) == [("a", "x", 4), ("b", "x", 0)]
    assert not caplog.messages


@pytest.mark.parametrize("name", ["ml-100k", "ml-latest-small", "filmtrust", "netflix-sample"])
def test_published_ratings_are_not_doubted(name, real_data, caplog):
    read_entries(real_data(name))
    assert [message for message in caplog.messages if "repeat" not in message] == []
