from contrashift.report.pooling import Pooled
from reproduction.contra.readings import leaderboard_studies, overview_studies
from reproduction.publishing.merge import publish
from reproduction.publishing.settings import finished_settings
from reproduction.report.claims import claims_table, judge_claims
from reproduction.report.drawing import make_figure
from reproduction.report.figures import figure_names
from reproduction.tables import Tables, contents_of


def claims(tables):
    return claims_table(judge_claims(Tables(tables)))


def test_no_claim_or_figure_of_the_paper_rests_on_a_judged_study(study_tables, stacked):
    plain = study_tables(lambda **_: 5)
    # A wide study would be preferred, were it not judged.
    judged = study_tables(lambda **_: -5, variant="as-printed-judge16-wide")
    assert set(claims(judged)["verdict"]) == {"not run"}
    assert claims(stacked(judged, plain)).equals(claims(plain))
    assert "figure_3" in figure_names(plain, contents_of(Tables(plain)))
    assert "figure_3" not in figure_names(judged, contents_of(Tables(judged)))


def test_both_leaderboards_are_published_side_by_side(study_tables, run_folder, record, tmp_path):
    for variant in ("main", "main-judge16-wide", "main-judge16"):
        run = run_folder(variant, study_tables(variant=variant))
        assert len(publish(list(finished_settings(run)), record, tmp_path / "published")) == 1
    results = Pooled.of(Tables.in_folder(tmp_path / "published/tables"))
    assert [study["judge_seeds"] for study in leaderboard_studies(results)] == [0, 16, 16]
    assert [study["variant"] for study in overview_studies(results)] == ["main"]


def test_each_kind_of_judge_has_a_figure_of_its_own(study_tables, stacked):
    judged = study_tables(variant="main-judge16")
    both = stacked(study_tables(variant="main"), judged)

    (panel,) = make_figure(Tables(both), "methods_judged").axes
    assert "judged by 16" in panel.get_title()
    for tables, is_judged in ((both, False), (judged, True)):
        (row,) = make_figure(Tables(tables), "methods").subfigs
        assert ("judged by 16" in row.get_suptitle()) == is_judged
    assert "methods_judged" not in figure_names(judged, contents_of(Tables(judged)))
