import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from contrashift.data import netflix
from contrashift.data.datasets import DATASETS, Counts
from contrashift.data.prepare import count, prepare
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError
from reproduction.sources import find_user_copy


def prepared(folder, name, cut_seed=0):
    copy = find_user_copy({"data_folder": str(folder), "datasets": {}}, name)
    return prepare(name, copy.ratings, copy.titles, ReadOptions(), cut_seed)


@pytest.mark.parametrize("name", [name for name in DATASETS if name not in ("ml-10m", "netflix")])
def test_real_data_sets_have_their_published_counts_and_titles(name, real_data):
    ratings = prepared(real_data(name).parent, name)
    assert count(ratings) == DATASETS[name].counts
    assert all(ratings.titles)
    assert (ratings.kind == "clicks") == (name == "lastfm-2k")


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ml-100k", {}, "100000 ratings"),
        ("ml-100k", {"clicks": True}, "100000 clicks"),
        ("ml-100k", {"clicks_from": 4}, "55375 clicks"),
        ("ml-100k-clicks", {}, "100000 clicks"),
    ],
)
def test_a_name_stands_for_its_files(name, options, expected, real_data, tmp_path, monkeypatch):
    real_data("ml-100k")
    monkeypatch.chdir(tmp_path)
    ratings = read_ratings(name, **options)
    assert expected in repr(ratings)
    assert all(ratings.titles)
    assert ratings.times.min() >= 874_724_710


def test_a_file_comes_before_a_name_and_a_name_takes_no_layout(
    planted, saved, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONTRASHIFT_DATA", raising=False)
    named = read_ratings("planted")
    assert (named.fingerprint, named.titles) == (planted.fingerprint, planted.titles)
    with pytest.raises(InputError, match="axes does not apply"):
        read_ratings("planted", axes=[2, 1])
    with pytest.raises(InputError, match="holds ml-100k/ in CONTRASHIFT_DATA"):
        read_ratings("ml-100k-clicks")
    saved("a,x,1\n", "planted")
    assert len(read_ratings("planted")) == 1


def test_other_ratings_cannot_pass_under_a_published_name(saved, tmp_path):
    saved("1::2::3::0\n", "ml-10m/ml-10M100K/ratings.dat")
    with pytest.raises(InputError, match=r"has 1 ratings .* ml-10m has 10,000,054"):
        prepared(tmp_path, "ml-10m")


def test_one_changed_rating_is_noticed(real_data, saved, tmp_path):
    original = (real_data("ml-100k") / "u.data").read_text()
    saved(original.replace("196\t242\t3", "196\t242\t4"), "ml-100k/u.data")
    with pytest.raises(InputError, match="differs from ml-100k"):
        prepared(tmp_path, "ml-100k")


def test_netflix_s_layout(saved, triples):
    path = saved("1:\r\n30,3,2005-01-01\r\n\r\n7,4,2005-01-02\r\n2:\r\n13:\r\n30,5,2004-01-01")
    assert triples(path) == [("30", "1", 3), ("7", "1", 4), ("30", "13", 5)]


@pytest.fixture
def prize(saved, monkeypatch):
    """A small Netflix Prize, once as one file a movie and once as Kaggle's combined files."""
    users = np.random.default_rng(0).choice(2_649_429, 2000, replace=False)
    blocks = [f"{m}:\n" + "".join(f"{u},3,2005-01-01\n" for u in users) for m in range(1, 21)]
    for movie, block in enumerate(blocks, 1):
        saved(block, f"original/netflix/training_set/mv_{movie:07}.txt")
    saved(
        "".join(f"{m},2000,Film {m}\n" for m in range(1, 21)), "original/netflix/movie_titles.txt"
    )
    saved("".join(blocks[:7]), "kaggle/netflix/combined_data_1.txt")
    saved("".join(blocks[7:]), "kaggle/netflix/combined_data_2.txt")
    monkeypatch.setattr(netflix, "FULL_RATINGS", 40_000)


@pytest.mark.usefixtures("prize")
def test_the_cut_depends_on_the_seed_alone(tmp_path):
    cut = prepared(tmp_path / "original", "netflix")
    assert cut.fingerprint == prepared(tmp_path / "kaggle", "netflix").fingerprint
    assert cut.fingerprint != prepared(tmp_path / "kaggle", "netflix", cut_seed=1).fingerprint
    assert len(cut) == cut.n_users * cut.n_items
    assert 1 < cut.n_users < 2000
    assert 1 < cut.n_items < 20
    assert cut.title(0) == f"Film {cut.item_ids[0]} (2000)"


def test_the_cut_of_as_many_ratings_as_the_prize_has_would_be_about_600_000():
    random = np.random.default_rng(0)
    pairs = {
        "user": random.integers(1, 20_000, 400_000),
        "item": random.integers(1, 17_771, 400_000),
    }
    kept = netflix.Cut(0)(pd.DataFrame(pairs, dtype="category"))
    assert len(kept) / 400_000 * netflix.FULL_RATINGS == pytest.approx(600_000, rel=0.15)


@pytest.mark.usefixtures("prize")
def test_part_of_the_prize_is_not_cut(tmp_path):
    (tmp_path / "kaggle/netflix/combined_data_2.txt").unlink()
    with pytest.raises(InputError, match="hold 14,000 ratings"):
        prepared(tmp_path / "kaggle", "netflix")


def packed(archive, *members, mode="w"):
    """Moves the members into a tar archive, in reverse order, as a tar's order is anyone's."""
    with tarfile.open(archive, mode) as tar:
        for member in members:
            for file in sorted(filter(Path.is_file, member.rglob("*")), reverse=True):
                tar.add(file, file.relative_to(member.parent))
            shutil.rmtree(member)


@pytest.mark.usefixtures("prize")
def test_the_prize_as_published_gives_one_cut_however_far_it_is_unpacked(tmp_path):
    data, expected = tmp_path / "data", prepared(tmp_path / "original", "netflix")
    download = shutil.copytree(tmp_path / "original/netflix", data / "netflix/download")
    cuts = [prepared(data, "netflix")]
    packed(download / "training_set.tar", download / "training_set")
    cuts.append(prepared(data, "netflix"))
    packed(data / "netflix/nf_prize_dataset.tar.gz", download, mode="w:gz")
    cuts.append(prepared(data, "netflix"))
    shutil.move(data / "netflix/nf_prize_dataset.tar.gz", data)
    cuts.append(prepared(data, "netflix"))
    assert {(cut.fingerprint, cut.titles) for cut in cuts} == {
        (expected.fingerprint, expected.titles)
    }


@pytest.mark.parametrize(
    "file", ["netflix/mine.csv", "netflix/a/b/c/mv_1.txt", "netflix.tar.gz", "Netflix/x", "netflix"]
)
def test_nothing_under_a_data_set_s_name_is_passed_over(file, saved, tmp_path):
    saved("1,2,3\n", file)
    with pytest.raises(InputError, match=r"not a copy of netflix .* must hold data_small\.csv"):
        prepared(tmp_path, "netflix")


def test_an_empty_folder_and_another_data_set_leave_it_to_the_download(saved, tmp_path):
    saved("", "netflix/.keep")
    saved("1,2,3\n", "netflix-sample/mine.csv")
    assert find_user_copy({"data_folder": str(tmp_path), "datasets": {}}, "netflix") is None


def test_cornac_s_netflix_may_have_fewer_users_and_items_but_not_fewer_ratings():
    admits = DATASETS["netflix"].admits
    assert admits(Counts(607_803, 10_000, 4_955))
    assert not admits(Counts(607_802, 10_000, 4_955))
    assert not admits(Counts(607_803, 10_001, 4_955))
    assert not DATASETS["ml-1m"].admits(Counts(1_000_209, 6_040, 3_705))
