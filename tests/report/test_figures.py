import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.container import BarContainer

from contrashift.errors import InputError
from contrashift.report.style import method_colour
from reproduction.catalogue import Contents
from reproduction.report.drawing import make_figure
from reproduction.report.figures import figure_names, figures_of
from reproduction.tables import Tables


def test_each_setting_has_its_papers_figure():
    def names(*studies):
        return figure_names(["explanations"], Contents(studies))

    assert names(("ml-1m", "svd", "main"), ("books", "svd-biased", "main")) == [
        "figure_2",
        "figure_3_biased",
    ]
    assert names(("ml-1m", "svd", "main"), ("ml-1m", "svd", "as-printed")) == [
        "figure_2",
        "figure_2_barred",
        "crossover",
    ]
    assert names(("ml-1m", "mlp", "main")) == ["figure_4"]
    assert names(("a", "mlp", "main"), ("a", "mlp-smooth", "main")) == ["figure_4", "figure_4_relu"]
    assert figures_of(Contents(completed=["ml-1m"]))["completion_mae_ml-1m"].title.startswith(
        "Figure 4:"
    )


def test_an_unknown_figure_is_an_error(study_tables):
    with pytest.raises(InputError, match="unknown figure 'figure_9'"):
        make_figure(Tables(study_tables()), "figure_9")


def test_bars_show_the_tables_values_in_each_methods_colour(study_tables, stacked):
    tables = stacked(
        study_tables(score=20), study_tables(score=33, dataset="books", users=40, own=["my-method"])
    )
    left, right, *below = make_figure(Tables(tables), "figure_3").axes
    bars = {c.get_label(): c for c in right.containers if isinstance(c, BarContainer)}
    assert len(below) == 2 and "100 users (100 in M_contra) × 100 subsets" in left.get_title()
    assert [bar.get_height() for bar in bars["my-method"]] == [33] * 4
    assert bars["Blind (control)"][0].get_facecolor() == to_rgba(method_colour("blind"))
    assert not [label for label in bars if "ours" in label]


def test_the_crossover_has_each_reading_in_a_row(study_tables, stacked):
    studies = [study_tables(score=40), study_tables(score=9, variant="main")]
    tables = stacked(*studies, study_tables(score=30, dataset="ml-1m"))
    panels = make_figure(Tables(tables), "crossover").axes
    drawn = {a.get_title(): {y for c in a.containers for y in c[0].get_ydata()} for a in panels}
    assert drawn == {
        "ML-100k,\nremoved items may return": {40},
        "ML-1M,\nremoved items may return": {30},
        "ML-100k,\nremoved items barred": {9},
        "ML-1M,\nremoved items barred": set(),
    }


@pytest.mark.parametrize("name", ["figure_4", "time"])
def test_mlp_figures_state_the_placebo_even_where_nothing_was_measured(study_tables, name):
    tables = study_tables(model="mlp", score=np.nan)
    figure = make_figure(Tables(tables), name)
    figure.draw_without_rendering()
    assert "placebo 7%" in figure.axes[0].get_title()


def test_the_heat_map_crosses_cells_that_ignore_the_item(study_tables):
    tables = study_tables()
    cell = tables["controls"].iloc[0].to_dict() | {"method": "contra", "liked_by": "rating"}
    shares = {0.0: 1.0, 0.5: 0.6, 1.0: 0.4}
    rows = [cell | {"gamma": g, "target": 1, "ignores_item": share} for g, share in shares.items()]
    axes = make_figure(Tables(tables | {"grid": pd.DataFrame(rows)}), "grid").axes[0]
    assert axes.lines[0].get_xdata().tolist() == [0.5, 1.5]
    assert "users" not in axes.get_title(), "the grid may be of fewer users than its study"


def test_among_many_studies_every_method_is_shown_for_the_papers_own(study_tables, stacked):
    factors = (16, 32, 64, 128)
    studies = [study_tables(model=m, factors=d) for m in ("svd", "svd-biased") for d in factors]
    (row,) = make_figure(Tables(stacked(*studies)), "methods").subfigs
    assert row.get_suptitle().startswith("ML-100k, SVD, 32 factors, as printed: 100 users")
    assert len(row.axes) == 2, "nothing was measured under another seed"


def test_several_studies_stand_abreast_and_a_lead_shares_its_methods_row(study_tables, stacked):
    studies = [study_tables(factors=d, score=d, own=["influence-lead"]) for d in (8, 16, 32, 64)]
    panels = make_figure(Tables(stacked(*studies)), "methods").axes
    labels = [tick.get_text() for tick in panels[0].get_yticklabels()]
    x, y = np.ravel(panels[-1].containers[-1].lines[0].get_data())
    assert (len(panels), len(labels), x, labels[round(y)]) == (4, 7, 64, "Influence")


def test_the_answer_shows_each_methods_share_of_comebacks(study_tables):
    tables = study_tables()
    row = tables["controls"].iloc[0].to_dict()
    shares = {None: 40, "influence": 3, "contra": 84, "blind": 85}
    tables["comebacks"] = pd.DataFrame(row | {"method": m, "value": v} for m, v in shares.items())
    (axes,) = make_figure(Tables(tables), "answer").axes
    assert [bar.get_width() for bar in axes.containers[-1]] == [84, 3]
    assert [text.get_text() for text in axes.texts] == ["84%", "3%"]
    assert axes.get_yticklabels()[0].get_text() == "Contra+"


@pytest.mark.parametrize("dataset", ["ml-100k", "books"])
def test_the_answer_says_so_where_no_item_may_return(study_tables, dataset):
    figure = make_figure(Tables(study_tables(dataset=dataset, variant="main")), "answer")
    assert "lets a removed item return" in figure.texts[0].get_text()
