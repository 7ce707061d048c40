import pandas as pd

from contrashift.evaluation.design import VARIANT_COLUMNS, Design
from contrashift.evaluation.study import study_tables, with_variant_columns
from contrashift.models.registry import train_model


def test_an_earlier_releases_table_gains_the_columns_and_keeps_its_own():
    names = ["main", "as-printed-wide", "main-wide-top5", "main-top10", "seed-1"]
    table = with_variant_columns(pd.DataFrame({"variant": names, "top": 3}))
    assert list(table.columns) == ["variant", *VARIANT_COLUMNS, "top"]
    assert table.drop(columns="variant").to_numpy().tolist() == [
        [False, False, 1, 0, False, 3],
        [True, True, 1, 0, False, 3],
        [False, True, 5, 0, False, 3],
        [False, False, 10, 0, False, 3],
        [False, False, 1, 0, False, 3],
    ]
    assert with_variant_columns(table) is table
    assert list(with_variant_columns(pd.DataFrame({"dataset": ["a"]})).columns) == ["dataset"]


def test_the_columns_come_from_the_design_whatever_the_variant_is_called(planted):
    model = train_model("svd", planted, {"epochs": 1})
    design = Design("planted", ["random"], users_per_retraining=4, variant="seed-1")
    tables = study_tables({"seed-1": {"some": [{"value": 1}], "empty": []}}, model, design)
    names = tables["some"][["variant", *VARIANT_COLUMNS]]
    assert names.to_numpy().tolist() == [["seed-1", False, True, 1, 0, False]]
    assert [*tables["empty"].columns, "value"] == list(tables["some"].columns)
