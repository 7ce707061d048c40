"""A user-by-item matrix gives its rated cells, in whatever it is held."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

from contrashift.completion.api import complete
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import InputError

DENSE = np.array([[5, 3, 0, 1, 0], [4, 0, 0, 1, 2], [1, 1, 0, 5, 0], [0, 2, 4, 0, 3]])
GAPS = np.where(DENSE, DENSE, np.nan)
USERS, ITEMS = ["kim", "ann", "lee", "bo"], ["Up", "Heat", "Alien", "Fargo", "Jaws"]
NAMED = pd.DataFrame(GAPS, USERS, ITEMS)
NUMBERED = pd.DataFrame(GAPS, [31, 7, 12, 9], [204, 101, 305, 17, 88])


def cells(users, items):
    return [
        (str(user), str(item), DENSE[u, i])
        for u, user in enumerate(users)
        for i, item in enumerate(items)
        if DENSE[u, i]
    ]


FROM_0, FROM_1 = cells(range(4), range(5)), cells(range(1, 5), range(1, 6))


def written(write, matrix):
    content = io.BytesIO()
    write(content, matrix)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (NAMED.to_csv(), cells(USERS, ITEMS)),
        (NAMED.to_csv(index_label="Name", sep=";", decimal=","), cells(USERS, ITEMS)),
        (NAMED.to_csv(index_label=False, sep=" ", na_rep="NA"), cells(USERS, ITEMS)),
        ("Survey 2024,,,,,\n\n" + NAMED.to_csv(na_rep="?"), cells(USERS, ITEMS)),
        (
            NAMED.assign(user=[4, 2, 1, 3]).to_csv(index=False),
            cells([4, 2, 1, 3], ITEMS),
        ),
        (NAMED.reset_index(names="user").to_csv(), cells(USERS, ITEMS)),
        (NAMED.to_parquet(), cells(USERS, ITEMS)),
        (NUMBERED.to_csv(index_label="userId"), cells(NUMBERED.index, NUMBERED.columns)),
        (NUMBERED.to_csv(sep="\t"), cells(NUMBERED.index, NUMBERED.columns)),
        (pd.DataFrame(GAPS).to_csv(), FROM_0),
        (written(np.save, GAPS), FROM_0),
        (written(scipy.io.mmwrite, scipy.sparse.coo_array(DENSE)), FROM_1),
        (written(scipy.io.mmwrite, GAPS), FROM_1),
    ],
    ids=range(13),
)
def test_files(content, expected, saved, triples):
    assert triples(saved(content)) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (NAMED.to_csv(index=False), cells(range(1, 5), ITEMS)),
        (NAMED.to_csv(header=False), cells(USERS, range(1, 6))),
        (pd.DataFrame(GAPS, range(7, 11)).to_csv(header=False), cells(range(7, 11), range(1, 6))),
        (written(np.savetxt, GAPS), FROM_1),
    ],
    ids=range(4),
)
def test_without_ids_on_top_and_at_the_side_a_matrix_must_be_declared(
    content, expected, saved, triples
):
    with pytest.raises(InputError, match="--matrix"):
        read_ratings(saved(content))
    assert triples(saved(content), matrix=True) == expected


@pytest.mark.parametrize("copies", [1, 6])
def test_items_down_the_side_are_not_taken_for_users(copies, saved, triples):
    wide = pd.concat([NAMED.rename(lambda user, n=n: f"{user}{n}") for n in range(copies)])
    for source in (saved(wide.T.to_csv(index_label="movie")), wide.T.rename_axis("movie")):
        with pytest.raises(InputError, match="--matrix"):
            read_ratings(source)
        with pytest.raises(InputError, match="--axes 2,1"):
            read_ratings(source, matrix=True)
        assert sorted(triples(source, matrix=True, axes=[2, 1])) == sorted(triples(wide))


@pytest.mark.parametrize(
    "content",
    [
        pd.DataFrame(DENSE, columns=list("abcde")).to_csv(),
        NAMED.assign(Alien="paid").to_csv(index_label="Name"),
        "3,,1,4,\n,2,2,,5\n1,1,,3,4\n",
    ],
    ids=["a list beside row numbers", "text between numbers", "no ids"],
)
def test_what_could_be_a_list_is_no_matrix_of_clicks(content, saved):
    with pytest.raises(InputError, match="--matrix"):
        read_ratings(saved(content), clicks=True)


def test_a_wide_log_whose_users_differ_is_a_list(saved, triples):
    log = pd.DataFrame(np.tile(GAPS, 5)).add_prefix("f").assign(item_id=7, user_id=USERS)
    assert triples(saved(log.to_csv(index=False)), clicks=True) == [(u, "7", 1) for u in USERS]


def test_a_header_may_be_very_long(saved):
    titles = [f"Film {n}, " + "long " * 200 for n in range(300)]
    stars = np.random.default_rng(0).integers(0, 6, (3, 300))
    frame = pd.DataFrame(np.where(stars, stars, np.nan), pd.Index([7, 8, 9], name="userId"), titles)
    assert read_ratings(saved(frame.to_csv())).values.tolist() == stars[stars > 0].tolist()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (GAPS, FROM_0),
        (np.ma.masked_equal(DENSE, 0), FROM_0),
        (scipy.sparse.csr_array(DENSE), FROM_0),
        (scipy.sparse.lil_matrix(DENSE), FROM_0),
        (NAMED, cells(USERS, ITEMS)),
        (NAMED.reset_index(), cells(USERS, ITEMS)),
        (NUMBERED, cells(NUMBERED.index, NUMBERED.columns)),
        (pa.table(NAMED.reset_index(names="user")), cells(USERS, ITEMS)),
    ],
    ids=range(8),
)
def test_matrices_in_memory(source, expected, triples):
    assert triples(source) == expected


def test_stored_zeros_must_be_said_to_be_ratings_or_not(saved, triples):
    matrix = scipy.sparse.csr_array(([0.0, 4.0], ([0, 2], [1, 0])))
    path = saved(written(scipy.sparse.save_npz, matrix), "matrix.npz")
    with pytest.raises(InputError, match=r"stores 1 zeros.*--unrated 0"):
        read_ratings(path)
    assert triples(path, unrated=0) == [("2", "0", 4)]
    assert triples(path, unrated="NA") == [("0", "1", 0), ("2", "0", 4)]


@pytest.mark.parametrize("matrix", [None, True])
def test_a_survey_s_columns_of_text_are_left_out(matrix, saved, triples, caplog):
    survey = NAMED.reset_index(names="Nickname").assign(Remarks=["seen", None, None, "seen"])
    survey.insert(0, "Sent", [f"2024-05-0{day} 10:00" for day in range(1, 5)])
    for source in (survey, saved(survey.to_csv(index=False)), survey.set_index("Nickname")):
        caplog.clear()
        assert triples(source, matrix=matrix) == cells(USERS, ITEMS)
        assert "columns of text: 'Remarks'" in caplog.text


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, scipy.sparse.csr_array])
def test_a_completed_matrix_keeps_its_shape_and_order(form):
    random = np.random.default_rng(0)
    dense = random.integers(1, 6, (13, 12)) * (random.random((13, 12)) < 0.6)
    dense[2], dense[:, -1] = 0, 0
    completed = complete(form(dense), unrated=0, matrix=True).table().unstack().to_numpy()
    np.testing.assert_array_equal(
        completed * (dense > 0), np.where(completed * 0 == 0, dense, np.nan)
    )
    assert np.isnan(completed).sum() == 13 + 12 - 1


def test_a_pivot_of_any_width_is_undone_without_a_word(triples, caplog):
    rows = [("1", "x", 4.0), ("1", "y", 0.0), ("2", "y", 2.0)]
    frame = pd.DataFrame(rows, columns=["who", "what", "rating"])
    assert triples(frame.pivot(index="who", columns="what", values="rating")) == rows
    assert triples(frame.pivot(index="who", columns="what")) == rows
    assert not caplog.messages


def test_zeros_must_be_said_to_be_ratings_or_not(saved, triples):
    path = saved(written(lambda file, matrix: np.savetxt(file, matrix, "%d"), DENSE))
    with pytest.raises(InputError, match=r"matrix with zeros .*--unrated 0"):
        read_ratings(path, matrix=True)
    assert triples(path, matrix=True, unrated=0) == FROM_1
    assert len(read_ratings(path, matrix=True, unrated="NA")) == DENSE.size
    assert triples(np.where(DENSE, DENSE, 99.0), unrated="99") == FROM_0
    assert len(triples(DENSE.T, unrated=0)) == len(FROM_0)
    assert triples(DENSE.T, unrated=0, matrix=True, axes=[2, 1])[1] == ("1", "0", 4)


def test_an_array_with_times_is_a_list(triples):
    assert triples(np.array([[7, 9, 4, 881250949], [7, 8, 2, 881250950]])) == [
        ("7", "9", 4),
        ("7", "8", 2),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NAMED.to_csv().replace("4.0,,,", "4.0,,"), "line 3: expected 6 fields and found 5"),
        (NAMED.to_csv().replace("4.0,,,", "4.0,,four,"), "'ann', 'Alien'.*'four' is not a number"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 4\n", "damaged or incomplete"),
    ],
    ids=range(3),
)
def test_a_faulty_matrix_is_refused(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(content))
