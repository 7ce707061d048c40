import re
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from markupsafe import escape
from PIL import Image

from contrashift.report.page import Grid, estimate
from reproduction.contra.readings import leaderboard_studies
from reproduction.report.agreement import agreement, agreement_grid
from reproduction.report.claims import claims_table, judge_claims
from reproduction.report.figures import figures_of
from reproduction.report.grids import headline_grids
from reproduction.report.page import Report
from reproduction.tables import Tables, contents_of


def page(tables, record, published=None, pngs=()):
    return Report("mine", Tables(tables), pngs, [(record, ())], Tables(published or {})).html()


def test_users_text_stays_text(study_tables, record):
    record["config"] = {"name": "</pre><blink>"}
    text = page(study_tables(title="<blink>Fish & {{ chips }}"), record)
    assert "<blink>" not in text
    assert "&lt;blink&gt;Fish &amp; {{ chips }}" in text and "User 007" in text


def test_a_run_without_tables_still_gets_an_offline_page(record):
    text = page({}, record)
    assert "nothing to compare" in text and "A CPU" in text
    assert not re.search(r'<script|(src|href)="(?!#|data:)', text)


@pytest.mark.parametrize(("score", "agrees"), [(20, "yes"), (21.9, "yes"), (22.1, "no")])
def test_a_run_agrees_where_intervals_overlap(study_tables, stacked, score, agrees):
    published = Tables(stacked(study_tables(score=20), study_tables(factors=64, score=90)))
    (row,) = agreement_grid(agreement(Tables(study_tables(score=score)), published)).rows
    assert row[:2] == ["ML-100k, SVD, 32 factors, as printed", agrees]
    assert row[-1].startswith("Contra+ (score), M_contra at 1; ") == (agrees == "no")


@pytest.mark.parametrize(("gap", "is_shown"), [(-5, True), (5, False)])
@pytest.mark.slow
def test_a_published_verdict_is_shown_where_it_differs(study_tables, record, gap, is_shown):
    published = {"claims": claims_table(judge_claims(Tables(study_tables())))}
    text = page(study_tables(lambda **_: gap), record, published)
    assert ("published verdict: holds" in text) == is_shown


def test_a_run_of_another_protocol_says_so_beside_its_agreement(study_tables):
    (row,) = agreement(Tables(study_tables(stars="3")), Tables(study_tables()))
    assert row.other_choices == ["protocol.liked_stars"]


def test_each_claim_shows_unfolded_and_the_main_ones_lead(study_tables, record):
    text = page(study_tables(), record)
    claims = judge_claims(Tables(study_tables()))
    shown = re.findall(r'<span class="text">(.*?)(?: <span|</span>)', text)
    assert sorted(shown) == sorted(str(escape(claim.text)) for claim in claims)
    assert set(shown[:13]) == {c.text for c in claims if c.is_main and c.paper == "Contra+"}
    before = text.partition('<details class="claim"')[0]
    assert "<details" not in before
    assert text.count("Some studies have one trained model") == 1


@pytest.mark.parametrize("dataset", ["ml-1m", "books"])
def test_the_text_links_to_every_figure(study_tables, stacked, record, tmp_path, dataset):
    studies = product(("svd", "svd-biased", "mlp", "mlp-smooth"), ("main", "as-printed"))
    tables = stacked(*(study_tables(dataset=dataset, model=m, variant=v) for m, v in studies))
    contents = replace(contents_of(Tables(tables)), completed=[dataset], shifted=[dataset])
    pngs = [tmp_path / f"{name}.png" for name in figures_of(contents)]
    for png in pngs:
        Image.new("L", (1, 1)).save(png)
    for name in ("completion", "shift"):
        tables[name] = (
            pd.DataFrame([{"dataset": dataset}])
            .reindex(columns=Tables.columns[name])
            .fillna({"fraction": 0.8})
        )
    text = page(tables, record, pngs=pngs)
    shown = set(re.findall(r'id="figure-(.*?)"', text))
    assert shown == set(re.findall(r'href="#figure-(.*?)"', text))
    assert shown == {png.stem for png in pngs} - {"answer"}


def test_rows_and_columns_of_dashes_are_dropped():
    rows = [["a", "1", "–", "–"], ["b", "–", "–", "–"], ["c", "–", "–", "2"]]
    grid = Grid("", ["Setting", "x", "y", "z"], rows).without_blanks()
    assert (grid.columns, grid.rows) == (["Setting", "x", "z"], [["a", "1", "–"], ["c", "–", "2"]])


def test_the_leaderboard_has_a_table_for_each_length_of_list(study_tables, stacked):
    own = [f"mine-{number}" for number in range(20)]
    boards = [study_tables(variant=v, seed=1, own=own) for v in ("main-wide", "main-wide-top5")]
    tables = stacked(*boards, study_tables(model="mlp-smooth", variant="main-wide"))
    tables["summary"].loc[tables["summary"]["method"] == "mine-7", "value"] = 21
    results = Tables(tables)
    for longer, ending in ((False, "wide"), (True, "wide, top 5")):
        grid, _ = headline_grids(results, leaderboard_studies(results), longer)
        assert grid.columns == ["Method", f"ML-100k, SVD, 32 factors, seed 1, {ending}"]
        assert grid.rows[0][0] == "mine-7" and len(grid.rows) == 27 + 1


def test_an_interval_is_cut_only_to_bounds_that_are_given():
    row = {"value": 2.0, "ci_low": -3.0, "ci_high": 7.0}
    assert estimate(row) == "2.0 [−3.0, 7.0]"
    assert estimate(row | {"ci_low": 1.98, "ci_high": 2.02}) == "2.0 [1.9, 2.1]"
    assert estimate(row | {"ci_low": float("nan")}) == "2.0"
