"""Seeded properties of the reader, over random ratings and random ways to write them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError

SCALES = [
    np.arange(1, 6),
    np.arange(1, 11) / 2,
    np.arange(1, 8),
    np.arange(1, 11),
    np.arange(-10, 11),
]
NAMES = {
    "user": ["user", "userId", "Customer ID", "user_id:token", "reviewerID"],
    "item": ["item", "movieId", "Product", "item_id:token", "asin"],
    "rating": ["rating", "Stars", "score", "rating:float", "Rating (1-5)"],
    "time": ["timestamp", "Date", "created_at"],
}


def random_ratings(random):
    users, items = np.nonzero(random.random((random.integers(25, 40), 30)) < 0.3)
    scale, prefix = SCALES[random.integers(len(SCALES))], random.choice(["", "u", "Zoë"])
    return pd.DataFrame(
        {
            "user": [f"{prefix}{user}" for user in users],
            "item": (items + random.choice([1, 500])).astype(str),
            "rating": random.choice(scale, len(users)).astype(float),
            "time": random.integers(10**9, 17 * 10**8, len(users)),
        }
    )


def as_text(frame, random, **options):
    separator = str(random.choice([",", ";", "\t", "|", " "]))
    decimal = "," if separator in ";\t" and random.random() < 0.5 else "."
    ending = str(random.choice(["\n", "\r\n"]))
    text = frame.to_csv(sep=separator, decimal=decimal, lineterminator=ending, **options)
    content = text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]))
    return gzip.compress(content) if random.random() < 0.3 else content


def with_names(frame, random):
    frame = frame.assign(note=random.choice(["fine", "so; so", 'a "b", c'], len(frame)))
    names = {column: str(random.choice(choices)) for column, choices in NAMES.items()}
    return frame[random.permutation(frame.columns)].rename(columns=names)


def without_header(frame, random):
    columns = ["user", "item", "rating"]
    columns.insert(random.integers(4), "time")
    if random.random() < 0.5:
        frame = frame.assign(time=pd.to_datetime(frame["time"], unit="s"))
    return as_text(frame[columns], random, header=False, index=False)


WRITERS = {
    "named": lambda f, r: as_text(with_names(f, r), r, index=r.random() < 0.5),
    "unnamed": without_header,
    "parquet": lambda f, r: with_names(f, r).to_parquet(),
    "json": lambda f, r: with_names(f, r).to_json(orient="records", lines=r.random() < 0.5),
    "matrix": lambda f, r: as_text(
        f.pivot(index="user", columns="item", values="rating"), r, na_rep="NA"
    ),
}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("layout", WRITERS)
def test_ratings_in_any_layout_read_back_the_same(layout, seed, saved, triples):
    random = np.random.default_rng([seed, len(layout)])
    frame = random_ratings(random)
    path = saved(WRITERS[layout](frame, random))
    expected = list(frame[["user", "item", "rating"]].itertuples(index=False, name=None))
    if layout == "matrix":
        assert sorted(triples(path)) == sorted(expected)
    else:
        assert triples(path) == expected
        assert read_ratings(path).times.tolist() == frame["time"].tolist()


@pytest.mark.parametrize("seed", range(30))
def test_one_more_stray_value_never_turns_a_refusal_into_a_reading(seed):
    random = np.random.default_rng(seed)
    frame = random_ratings(random)
    scale = SCALES[seed % 4]
    marks = [0, -1, scale[-1] + 2, 99, -99, 999]
    values = random.choice(scale, len(frame)).astype(float)
    marked = random.choice(len(frame), random.choice([1, 3, 15, 40, 100]), replace=False)
    values[marked] = random.choice(marks)
    for stray in [scale[0], *marks, scale[-1] + 1, 10, 50, 100]:
        more = pd.DataFrame({"user": ["new"], "item": ["1"], "rating": [stray]})
        with pytest.raises(InputError, match="--scale"):
            read_ratings(pd.concat([frame.assign(rating=values), more]))


@pytest.mark.parametrize("clicks", [None, False])
@pytest.mark.parametrize("seed", range(6))
def test_one_stray_value_does_not_make_two_codes_ratings(seed, clicks):
    random = np.random.default_rng(seed)
    frame = random_ratings(random)
    codes = [(8, 9), (98, 99), (-8, -9)][seed % 3]
    values = random.choice([1.0, 2, 3, 4, 5, *codes], len(frame))
    for stray in [-1, 0, 6, 7, 10, 45.5]:
        more = pd.DataFrame({"user": ["new"], "item": ["1"], "rating": [stray]})
        with pytest.raises(InputError, match="--scale"):
            read_ratings(pd.concat([frame.assign(rating=values), more]), clicks=clicks)


@pytest.mark.parametrize("seed", range(10))
def test_one_stray_cell_does_not_make_misplaced_columns_readable(seed, saved):
    random = np.random.default_rng(seed)
    frame = random_ratings(random).assign(rating=lambda f: random.integers(1, 6, len(f)))
    for order in ("user rating item", "rating user item", "user item rating item"):
        cells = frame[order.split()].to_numpy(str).astype(object)
        cells[random.integers(len(cells)), random.integers(3)] = random.choice(
            ["0", "x", "1700000000", "2.5"]
        )
        with pytest.raises(InputError):
            read_ratings(saved("\n".join(map(",".join, cells))), clicks=bool(seed % 2) or None)
