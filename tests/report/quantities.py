"""What the README's answer and the write-up state, computed from the published tables.

Each name gives a list, with an entry for each number in the text. An entry is a value, several
values whose range is stated, or a verdict.
"""

import re
from dataclasses import replace

import pandas as pd

from contrashift.explain.registry import built_in_methods, split_name
from contrashift.report.leaderboard.pairs import LEVEL, Paired
from contrashift.report.pooling import Pooled
from contrashift.report.results import groups, records, where
from reproduction.contra import paper
from reproduction.contra.readings import leaderboard_studies, on_papers_data
from reproduction.verdicts.rules import Verdict
from tests.workflow.runs import ROOT

TRAINING_FRACTION = 0.8
# The leaderboard's columns of explainers as they were published.
PUBLISHED = ("contra", "influence", "fia", "tracin", "accent", "lime", "shap", "lxr")
ML_100K = {"ml-100k", "ml-100k-clicks"}
GAINING = ["contra", "influence", "fia", "tracin", "lime", "shap"]


def published_quantities(tables, claims):
    results, by_id = Pooled.of(tables), {claim.id: claim for claim in claims}
    svd = on_papers_data(results, paper.SVD)
    return {
        **STATED_ELSEWHERE,
        **{name: [claim.verdict] for name, claim in by_id.items()},
        **of_figures(by_id),
        **of_svd(svd),
        **of_network(replace(svd, model=paper.MLP), by_id),
        **of_speed(svd, by_id),
        **of_completion(results),
        **of_leaderboard(results),
        **of_judged(results),
    }


# The papers' own figures, and those that follow from a definition.
STATED_ELSEWHERE = {
    "sizes": list(paper.SIZES),
    "papers-users": [paper.USERS],
    "papers-changed-lists": [[500, 1000]],
    "training-share": [100 * TRAINING_FRACTION],
    "confidence": [95],
    "zero": [0],
    "one": [1],
}


def values(reading, table, column="value", **wanted):
    found = reading.rows(table, **wanted)[column].dropna().tolist()
    assert len(found) == len(reading.datasets), (table, wanted)
    return found


def score(reading, method):
    return values(reading, "summary", method=method, metric="m_contra")


def lead(reading, baseline, column="value", method="contra", metric="m_contra"):
    wanted = {"method": method, "baseline": baseline, "metric": metric, "size": "mean"}
    return values(reading, "comparisons", column, **wanted)


def deficit(reading, baseline):
    return [-each for each in lead(reading, baseline)]


def comebacks(reading, method="contra"):
    return values(reading, "comebacks", method=method)


def barred(reading):
    return replace(reading, removed_may_return=False)


def by_replicate(reading, source, **wanted):
    rows = reading.rows("replicates", source=source, **wanted)
    return rows.set_index(["dataset", "replicate"])["value"]


def of_figures(claims):
    """Each figure's verdicts, and its cost as the manual states it."""
    manual = (ROOT / "docs/reproducing.md").read_text("utf-8")
    hours = {
        name: float(cost)
        for name, cost in re.findall(r"^\| (Figure \d.*?) \|.* ([\d.]+) \|$", manual, re.MULTILINE)
    }
    minutes = re.search(r"ML-100k, in ([\d.]+) core-m.* take ([\d.]+) .* shifts (\d+\.\d)", manual)
    small_hours, large_hours, shift_hours = (float(each) / 60 for each in minutes.groups())

    def against_baselines(name):
        return [claims[name.format(baseline)].verdict for baseline in paper.BASELINES]

    datasets = ("ml-1m", "ml-100k", "netflix-600k")
    on_svd = [against_baselines(f"svd-beats-{{}}-{dataset}") for dataset in datasets]
    rows = [*on_svd, against_baselines("mlp-beats-{}")]
    table = [cell for row, cost in zip(rows, hours.values(), strict=True) for cell in (*row, cost)]
    small, large, largest = (
        claims[f"sc-beats-uc-ml-{size}"].verdict for size in ("100k", "1m", "10m")
    )
    shifts = ("no-sc-list-ml-1m", "svd-lists-ml-1m", "500-to-1000-lists")
    table += [small, small_hours, large, large_hours, largest]
    table += [claims[f"shift-changes-{name}"].verdict for name in shifts] + [shift_hours]
    counted = (Verdict.HOLDS, Verdict.TIE, Verdict.FAILS)
    return {
        "figure-table": table,
        "verdicts-on-svd": [sum(row.count(verdict) for row in on_svd) for verdict in counted],
    }


def where_the_nudge_works(svd):
    """In how many replicates it unseats most recommendations, and their gap to blind."""
    works = by_replicate(svd, "diagnostics", method="contra", metric="lost_first_place") > 0.5
    ours, blind = (
        by_replicate(svd, "summary", method=m, metric="m_contra") for m in ("contra", "blind")
    )
    return [works.sum(), (ours - blind)[works].groupby("dataset").mean().abs().max()]


def of_svd(svd):
    biased, network = (replace(svd, model=model) for model in (paper.BIASED_SVD, paper.MLP))
    movielens = replace(svd, datasets=["ml-100k", "ml-1m"])
    smallest = replace(svd, datasets=["ml-100k"])
    unaimed = by_replicate(svd, "diagnostics", method="contra", metric="ignores_item")
    table = []
    for reading in (svd, barred(svd), biased, network, barred(network)):
        for one in (replace(reading, datasets=[name]) for name in svd.datasets):
            methods = ("contra", "contra-rating", "blind", "similarity", "influence")
            table += [score(one, method) for method in methods]
            table += [lead(one, "influence", column) for column in ("value", "ci_low", "ci_high")]
    return {
        "comebacks": [comebacks(svd)],
        "influence-comebacks": [comebacks(svd, "influence")],
        "other-readings-comebacks": [comebacks(svd, "contra-rating") + comebacks(biased)],
        "chance": [values(svd, "summary", "chance", method="random", metric="m_contra")],
        **{
            control.replace("_", "-"): [values(svd, "controls", control=control)]
            for control in ("new_seed", "own_subset", "placebo")
        },
        **{name: [values(svd, "studies", name)] for name in ("replicates", "factors")},
        "users-at-any-dimension": [replace(svd, factors=paper.FACTORS).rows("studies")["users"]],
        "most-factors": [max(paper.FACTORS)],
        "ml-100k-users": values(smallest, "studies", "data_users"),
        "ml-100k-against-influence": [
            lead(smallest, "influence"),
            -lead(smallest, "influence", metric="counterfactual")[0],
        ],
        **{f"lead-over-{baseline}": [lead(svd, baseline)] for baseline in paper.BASELINES},
        "gap-to-blind": [list(map(abs, lead(svd, "blind")))],
        "blind-where-the-nudge-works": where_the_nudge_works(svd),
        "biased-replicates": [values(biased, "studies", "replicates")],
        "fresh-seeds": [
            svd.results.rows("sensitivity_summary", variant="fresh-seeds", metric="m_contra")[
                "value"
            ]
        ],
        **{
            f"{m}-at-{k}": [
                values(movielens, "explanations", method=m, metric="counterfactual", size=k)
            ]
            for m in ("contra", "influence")
            for k in (1, 5)
        },
        "replicates-with-no-step": [(unaimed > 0.5).sum(), len(unaimed)],
        "main-table": table,
        "example": first_comeback(svd),
    }


def first_comeback(svd):
    """The user, the films' years and the size, of the first example with an item that came back."""
    for key, rows in groups(svd.rows("examples", method="contra"), "dataset", "user"):
        row = records(rows)[0]
        if row["changed"] and row["replacement"] in set(rows["title"]):
            films = row["recommendation"], row["replacement"]
            before, after = (int(re.search(r"\((\d+)\)", film)[1]) for film in films)
            return [int(key["user"]), before, len(rows), after]
    return []


def of_network(network, claims):
    influence, similarity = (
        claims[f"mlp-beats-{baseline}"].finding.cells for baseline in ("influence", "similarity")
    )
    count, steps = len(influence), claims["mlp-steps-do-not-matter"].finding.cells
    on_par = {claims[f"mlp-on-par-with-influence-{name}"].verdict for name in network.datasets[1:]}
    eta = claims["mlp-higher-eta-is-worse"]
    return {
        "network-size": [values(network, "studies", c) for c in ("replicates", "users", "subsets")],
        "network-against-influence": [
            count,
            *(sum(cell.supports(looks) for cell in influence) for looks in (1, count)),
        ],
        "network-on-par": [on_par.pop() if len(on_par) == 1 else "differs"],
        "network-against-similarity": [
            sum(cell.supports() for cell in similarity),
            sum(cell.contradicts() for cell in similarity),
        ],
        "eta-within-the-grid": [eta.others["between the paper's own two values"].verdict],
        "network-behind-blind": [deficit(network, "blind")],
        "cost-of-few-steps": [-min(cell.measured.value for cell in steps)],
    }


def of_speed(svd, claims):
    def measured(finding):
        return [cell.measured.value for cell in finding.cells]

    both = [claims[f"{model}-influence-is-slower"] for model in ("svd", "mlp")]
    cheap = "with a cheap influence, on the user's own parameters"
    costly = by_replicate(svd, "tuning", metric="all_parameters")
    ours, theirs = (
        by_replicate(svd, "explanations", method=m, metric="counterfactual", size="5")
        for m in ("contra", "influence")
    )
    return {
        "behind-full-influence": [(theirs - ours)[costly == 1].groupby("dataset").mean()],
        "full-influence-times": [measured(claim.finding) for claim in both],
        "cheap-influence-times": [measured(claim.others[cheap]) for claim in both],
        "replicates-with-cheap-influence": [(costly == 0).sum(), len(costly)],
    }


def of_completion(results):
    movielens = {"dataset": ["ml-100k", "ml-1m"]}

    def gap(method):
        wanted = {"method": method, "metric": "rmse", "fraction": TRAINING_FRACTION}
        return results.rows("completion_gaps", **movielens, **wanted)["value"].to_numpy()

    shifts = results.rows("shift_users", dataset="ml-1m", method="puresvd", top_n=10)
    ours, theirs = (
        where(shifts, experiment=e)["users_changed"] for e in ("shift", "shift-large-rank")
    )
    every_gap = results.rows("completion_gaps", method="uc", metric="rmse", **movielens)
    lists = results.rows("completion_lists", method="sc", **movielens)
    return {
        "rmse-gain": [gap("uc")],
        "largest-rmse-gain": [every_gap["value"].max()],
        "biased-svd-gain": [-gap("svd-biased")],
        "centred-svd-gain": [-gap("centred-svd")],
        "changed-lists": [ours.count(), ours.median(), ours.max(), theirs.median()],
        "ratings-of-listed-items": [lists["median_item_ratings"]],
    }


def boards(results, is_judged=False):
    """The leaderboard's studies of first place, with the model's own seed or judged by others."""
    return [
        study
        for study in leaderboard_studies(results)
        if study["list_length"] == 1
        and bool(study["judge_seeds"]) == is_judged
        and len(results.rows("summary", method="replay", **study))
    ]


def replicated(results, study, metric):
    """A row for each replicate, and a column for each method."""
    rows = results.rows("replicates", source="summary", metric=metric, **study)
    return rows.pivot(index="replicate", columns="method", values="value")


def ahead(scores):
    return Paired(scores, is_replicated=True).best(scores.mean())


def differs(scores, method, other):
    return Paired(scores, is_replicated=True).p_value(method, other) < LEVEL


def is_behind_the_best(scores, method):
    return differs(scores, method, scores.mean().idxmax())


def ahead_as_published(tables):
    """For each study, the published explainers that paired tests put ahead of all the others."""
    results = Pooled.of(tables)
    published = [name for name, method in built_in_methods().items() if method.origin != "ours"]
    studies = boards(results, is_judged=True) + boards(results)
    return [ahead(replicated(results, s, "m_contra").filter(published)) for s in studies]


def mean_scores(results, studies, metric):
    """A row for each study, and a column for each method."""
    return pd.DataFrame(replicated(results, study, metric).mean() for study in studies)


def gains_on_the_lead(means):
    leads = means.filter(regex="-lead$").rename(columns=lambda name: split_name(name).plain)
    return leads.sub(means)


def table_of(means):
    cells = means[[*PUBLISHED, "lime-lead", "replay"]].to_numpy().ravel()
    return [value for value in cells if pd.notna(value)]


def of_judged(results):
    studies = boards(results, is_judged=True)
    sizes = pd.concat(results.rows("studies", **study) for study in studies)
    means = mean_scores(results, studies, "m_contra")
    on_ml_100k = [study for study in studies if study["dataset"] in ML_100K]
    changed = mean_scores(results, on_ml_100k, "counterfactual")
    return {
        "judged-size": [sizes[name] for name in ("judge_seeds", "replicates", "users")],
        "judged-new-seeds": [
            pd.concat(results.rows("controls", control="new_seed", **s)["value"] for s in studies)
        ],
        "judged-table": table_of(means),
        "judged-gains-on-the-lead": [gains_on_the_lead(means)[list(GAINING)].melt()["value"]],
        "judged-replay-behind": [changed["lime-lead"] - changed["replay"]],
    }


def judged_findings(results):
    studies = {study["dataset"]: study for study in boards(results, is_judged=True)}
    scores, changed = (
        {name: replicated(results, study, metric) for name, study in studies.items()}
        for metric in ("m_contra", "counterfactual")
    )

    def beats(by_dataset, method, other):
        """The data sets on which one method is significantly ahead of another."""
        return {
            name
            for name, own in by_dataset.items()
            if differs(own, method, other) and own[method].mean() > own[other].mean()
        }

    at_chance = {
        (method, name)
        for name, own in scores.items()
        for method in PUBLISHED
        if not differs(own, method, "random")
    }
    beaten_on = {name for name, own in changed.items() if differs(own, "lime-lead", "replay")}
    lxr_on_svd = {("lxr", name) for name, study in studies.items() if study["model"] == "svd"}
    contra_on_movielens = {("contra", name) for name in (*ML_100K, "ml-1m")}
    return {
        "who scores chance": at_chance == lxr_on_svd | contra_on_movielens,
        "the lead gains across seeds": all(
            differs(own, f"{m}-lead", m) for own in scores.values() for m in GAINING
        ),
        "replay is level with LIME on the lead, and nothing is ahead": not any(
            differs(own, "lime-lead", "replay") or ahead(own) for own in scores.values()
        ),
        "LIME on the lead beats it on ML-100k alone": beaten_on == ML_100K,
        "so does ACCENT on BPR": "ml-100k-clicks" in beats(changed, "accent", "replay"),
        "the lead does not help LXR": not beats(scores, "lxr-lead", "lxr"),
        "where LIME on the lead beats ACCENT": beats(scores, "lime-lead", "accent")
        == {"ml-1m", "netflix-600k"},
    }


def of_leaderboard(results):
    studies = boards(results)
    ease = [study for study in studies if study["model"] == "ease"]
    seeded = [study for study in studies if study not in ease]

    def column(among, table, name="value", **wanted):
        return [results.rows(table, **wanted, **study)[name].item() for study in among]

    def scores(among, metric):
        return [replicated(results, study, metric) for study in among]

    def replay_leads(among, metric):
        return sum(ahead(own) == ["replay"] for own in scores(among, metric))

    means = mean_scores(results, studies, "m_contra")
    behind = sum(is_behind_the_best(own, "replay") for own in scores(seeded, "masked"))
    return {
        "leaderboard-table": table_of(means),
        "leaderboard-replicates": [column(studies, "studies", "replicates")],
        "replay-ahead": [replay_leads(studies, "m_contra"), len(studies)],
        "ease-with-masking": [column(ease, "masking", metric="among_changes")],
        "others-with-masking": [len(seeded), column(seeded, "masking", metric="among_changes")],
        "replay-by-masking": [replay_leads(seeded, "counterfactual"), behind],
        "ease-at-most-five": [
            results.rows("smallest_summary", model="ease", metric="at_most_5")["value"]
        ],
    }


def findings_without_numbers(tables, judged):
    """Whether the tables bear out each finding that the pages put in words alone."""
    results = Pooled.of(tables)
    svd = on_papers_data(results, paper.SVD)
    network, movielens = replace(svd, model=paper.MLP), replace(svd, datasets=["ml-100k", "ml-1m"])
    rankings = results["completion_lists"].groupby("method")["distinct_rankings"]
    biased = replace(svd, model=paper.BIASED_SVD)
    ease = [study for study in boards(results) if study["model"] == "ease"]
    fresh = results.rows("sensitivity_summary", variant="fresh-seeds", metric="m_contra")
    metrics = ("m_contra", "counterfactual")

    def ends(reading, baseline="influence", **wanted):
        return [lead(reading, baseline, end, **wanted) for end in ("ci_low", "ci_high")]

    def signs(reading, *baseline, **wanted):
        """For each data set: 1 for a significant lead, -1 for a significant deficit, or else 0."""
        return [
            (low > 0) - (high < 0)
            for low, high in zip(*ends(reading, *baseline, **wanted), strict=True)
        ]

    def at_size(reading, size, end, metric="counterfactual"):
        wanted = {"method": "contra", "baseline": "influence", "metric": metric}
        return values(reading, "comparisons", end, size=size, **wanted)

    claims = {claim.id: claim for claim in judged}
    cells = claims["mlp-beats-influence"].finding.cells
    widest = replace(svd, datasets=["ml-1m"], factors=[max(paper.FACTORS)])
    return {
        **judged_findings(results),
        "beats random and similar items": {*signs(svd, "random"), *signs(svd, "similarity")} == {1},
        "wins on ML-1M, loses on Netflix": all(
            signs(svd, metric=m)[1:] == [1, -1] for m in metrics
        ),
        "trails with biases": {*signs(biased), *signs(biased, "blind")} == {-1},
        "leads with one item": min(at_size(movielens, "1", "ci_low")) > 0,
        "trails with five": max(at_size(svd, "5", "ci_high")) < 0,
        "trails when barred": {*signs(barred(svd)), *signs(barred(svd), method="contra-rating")}
        == {-1},
        "also on the network": set(signs(barred(network))) == {-1},
        "but not as in the example": not any(
            any(signs(barred(network), method="contra-rating", metric=m)) for m in metrics
        ),
        "the network's corrected leads are all on Netflix": all(
            "Netflix" in cell.measured.name for cell in cells if cell.supports(len(cells))
        ),
        "trails at 128 factors": signs(widest, metric="counterfactual") == [-1],
        "MAE as the maximum decides nothing": {
            claims[f"sc-beats-uc-{name}"].others["with MAE as the maximum"].verdict
            for name in movielens.datasets
        }
        == {Verdict.INCONCLUSIVE},
        "trails blind on the network": set(signs(network, "blind")) == {-1},
        "fresh seeds give chance": ((fresh["value"] - fresh["chance"]).abs() < 1).all(),
        "SC has one ranking": rankings.max()["sc"] == 1,
        "the centred SVD has many": rankings.min()["centred-svd"] > 1,
        "on EASE, ACCENT has the highest mean under both tests": all(
            replicated(results, study, metric).mean().idxmax() == "accent"
            for study in ease
            for metric in ("counterfactual", "masked")
        ),
    }
