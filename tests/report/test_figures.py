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
from reproduction.report.page import Report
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


def test_the_mlps_figure_states_the_placebo_even_where_nothing_was_measured(study_tables):
    tables = study_tables(model="mlp", score=np.nan)
    figure = make_figure(Tables(tables), "figure_4")
    figure.draw_without_rendering()
    assert "placebo 7%" in figure.axes[0].get_title()


def test_a_setting_has_one_column_which_says_its_reading(study_tables, stacked):
    variants = {"main": 9, "as-printed": 30, "as-printed-wide": 40}
    studies = [study_tables(variant=name, score=score) for name, score in variants.items()]
    tables = stacked(*studies, study_tables(dataset="books", variant="main"))
    left, right, _, _ = make_figure(Tables(tables), "figure_3").axes
    assert left.patches[0].get_height() == 40
    assert "may return" in left.get_title() and "barred" in right.get_title()


def test_a_title_counts_the_users_of_the_mean_replicate(study_tables):
    tables = study_tables()
    scores = tables["summary"].assign(source="summary", size="mean")
    tables["replicates"] = pd.concat(
        scores.assign(replicate=n, users=users) for n, users in enumerate([81, 46, 65], 1)
    )
    assert "(64 in M_contra)" in make_figure(Tables(tables), "figure_3").axes[0].get_title()


def test_a_report_removes_its_own_stale_figures_and_no_other_file(study_tables, tmp_path):
    kept = ["figure_3.png", "sensitivity.png", "mine.png", "time.svg", "shift_one_edited.png"]
    stale = ["time.png", "time.pdf", "figure_2.pdf", "shift_one_books.png", "shift_all_ml-1m.png"]
    for path in ("data/books.json", *(f"figures/{name}" for name in kept + stale)):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    Report("run", Tables(study_tables())).write(tmp_path / "report.html")
    assert {path.name for path in tmp_path.glob("figures/*")} == set(kept)


def test_the_overview_is_sorted_and_its_whiskers_are_paired(study_tables, stacked):
    tables = stacked(*(study_tables(factors=d) for d in (8, 16, 32, 64)))
    scores = tables["summary"].assign(source="summary", size="mean")
    is_best = scores["method"] == "influence"
    tables["replicates"] = pd.concat(
        scores.assign(replicate=n, value=10 * n + (4 + n) * is_best) for n in (1, 2, 3)
    )
    axes = make_figure(Tables(tables), "methods").axes[0]
    (low, _), (high, _) = axes.containers[1].lines[2][0].get_segments()[0]
    assert axes.get_yticklabels()[0].get_text() == "Influence"
    # The gaps are 5, 6 and 7, and Student's t for two degrees of freedom is 4.303.
    assert [low, high] == pytest.approx([20 - 4.303 / 3**0.5, 20 + 4.303 / 3**0.5], abs=1e-3)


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
