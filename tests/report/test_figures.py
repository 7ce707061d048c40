import numpy as np
import pandas as pd
import pytest
from contrashift.studies.contra.figures.draw import make_figure
from matplotlib.colors import to_rgba
from matplotlib.container import BarContainer

from contrashift.report.catalogue import describe_figure, figure_names
from contrashift.report.results import Results
from contrashift.report.style import method_colour


def test_each_setting_has_its_papers_figure():
    settings = [("ml-1m", "svd"), ("books", "svd-biased")]
    assert figure_names(settings, ["explanations"]) == ["figure_2", "figure_3_biased"]
    assert figure_names([("ml-1m", "mlp")], ["explanations", "grid"]) == ["figure_4"]
    assert describe_figure("completion_mae_ml-1m").title.startswith("Figure 4:")


def test_bars_show_the_tables_values_in_each_methods_colour(study_tables, stacked):
    tables = stacked(study_tables(score=20), study_tables(score=33, dataset="books", users=40))
    left, right, *below = make_figure(Results(tables), "figure_3").axes
    bars = {c.get_label(): c for c in right.containers if isinstance(c, BarContainer)}
    assert len(below) == 2 and "100 users × 100 subsets" in left.get_title()
    assert [bar.get_height() for bar in bars["my-method"]] == [33] * 4
    liked = bars["Replay, liked first (ours)"][0]
    assert liked.get_facecolor() == to_rgba(method_colour("replay")) and liked.get_hatch()


@pytest.mark.parametrize("name", ["figure_4", "time"])
def test_mlp_figures_state_the_placebo_even_where_nothing_was_measured(study_tables, name):
    tables = study_tables(model="mlp", score=np.nan)
    figure = make_figure(Results(tables), name)
    figure.draw_without_rendering()
    assert "placebo 7%" in figure.axes[0].get_title()


def test_the_heat_map_crosses_cells_that_ignore_the_item(study_tables):
    tables = study_tables()
    cell = tables["controls"].iloc[0].to_dict() | {"method": "contra", "liked_by": "rating"}
    shares = {0.0: 1.0, 0.5: 0.6, 1.0: 0.4}
    rows = [cell | {"gamma": g, "target": 1, "ignores_item": share} for g, share in shares.items()]
    axes = make_figure(Results(tables | {"grid": pd.DataFrame(rows)}), "grid").axes[0]
    assert axes.lines[0].get_xdata().tolist() == [0.5, 1.5]
