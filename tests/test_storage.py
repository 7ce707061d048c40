import numpy as np
import pandas as pd
import pytest

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.storage import Format, written_whole
from contrashift.tables import read_table, write_table


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(OSError), written_whole(path) as scratch:
        scratch.write_text("half")
        raise OSError("no space left")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_another_kind_a_later_version_and_a_cut_file_are_named(tmp_path):
    path = tmp_path / "stored.npz"
    Format("model", 2).save(path, {}, {"x": np.arange(100)})
    with pytest.raises(InputError, match="not a ratings file"):
        Ratings.load(path)
    with pytest.raises(InputError, match="format version 2"):
        Format("model", 1).load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        Format("model", 2).load(path)


def test_text_is_no_formula_in_a_table_and_comes_back_whole(tmp_path):
    text = ["=1+1", "-2", "@x", "'quoted", "007", "NA", 'a,"b"\nc']
    write_table(pd.DataFrame({"title": text, "value": -1.5}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[1] == "'=1+1,-1.5"
    assert read_table(tmp_path / "table.csv")["title"].tolist() == text


def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    path, stored = tmp_path / "stored.npz", Format("model", 1)
    stored.save(path, {"name": "svd"}, {"long": np.ones(900), "short": np.arange(3)})
    sound, refused = path.read_bytes(), 0
    numbers = range(sound.index(np.ones(1).tobytes()) + 8, sound.rindex(np.ones(1).tobytes()))
    for place in (place for place in range(len(sound)) if place not in numbers):
        for bit in (1 << place % 4, 16 << place % 4):
            path.write_bytes(sound[:place] + bytes([sound[place] ^ bit]) + sound[place + 1 :])
            try:
                header, arrays = stored.load(path)
            except InputError:
                refused += 1
                continue
            assert header == {"name": "svd"}
            assert {name: array.sum() for name, array in arrays.items()} == {
                "long": 900,
                "short": 3,
            }
    assert refused > 1000


def test_a_damaged_name_in_json_is_refused(tmp_path):
    path, stored = tmp_path / "stored.json", Format("users", 1)
    stored.save_json(path, {"eligible": 3})
    path.write_text(path.read_text().replace("eligible", "eligibme"))
    with pytest.raises(InputError, match=r"damaged: it lacks 'eligible'$"):
        stored.load_json(path)["eligible"]
