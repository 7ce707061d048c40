import pandas as pd
import pytest

from contrashift.report.pooling import Pooled
from contrashift.report.results import distinct, groups, where
from reproduction.tables import Tables


@pytest.fixture(params=["missing", "empty", "filled"])
def results(request, study_tables):
    summary = study_tables()["summary"]
    tables = {"missing": {}, "empty": {"summary": pd.DataFrame()}, "filled": {"summary": summary}}
    return Pooled.of(Tables(tables[request.param]))


def test_a_misspelt_table_or_column_is_an_error(results):
    table = results["summary"]
    for mistake, name in (
        (lambda: results["sumary"], "sumary"),
        (lambda: results.rows("summary", methd="contra"), "methd"),
        (lambda: where(table, method="nobody", methd="contra"), "methd"),
        (lambda: distinct(table, "methd"), "methd"),
        (lambda: list(groups(table, "methd")), "methd"),
    ):
        with pytest.raises(KeyError, match=name):
            mistake()


def test_a_table_or_a_listed_column_that_the_run_lacks_gives_no_rows():
    results = Pooled.of(Tables({"shift_users": pd.DataFrame({"dataset": ["a"]})}))
    assert results.rows("theorems", method="sc")["violated"].empty
    assert results.rows("shift_users", featured=True).empty


def test_tables_of_release_0_3_gain_the_newer_columns(study_tables):
    settings = ["Benchmark: completion, ml-1m", "ML-1M, completion", "ML-1M, MLP"]
    old = Tables(
        study_tables(variant="main-wide-top5") | {"runs": pd.DataFrame({"setting": settings})}
    )
    assert len(old.rows("studies", as_printed=False, shares_retrainings=True, list_length=5)) == 1
    assert old["runs"]["branch"].tolist() == ["benchmarks", "completion", "study"]
    assert set(old["runs"]["results_version"]) == {1}
