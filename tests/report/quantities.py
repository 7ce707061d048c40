"""What the README's answer and the write-up state, computed from the published tables.

Each name gives a list, with an entry for each number in the text. An entry is a value, several
values whose range is stated, or a verdict.
"""

import re
from dataclasses import replace

import pandas as pd

from contrashift.explain.registry import built_in_methods, split_name
from contrashift.report.pooling import Pooled
from contrashift.report.results import groups, records, where
from reproduction.contra import paper
from reproduction.contra.readings import leaderboard_studies, on_papers_data


def published_quantities(tables, claims):
    results, by_id = Pooled.of(tables), {claim.id: claim for claim in claims}
    svd = on_papers_data(results, paper.SVD)
    return {
        **STATED_ELSEWHERE,
        **{name: [claim.verdict] for name, claim in by_id.items()},
        **of_svd(svd),
        **of_network(replace(svd, model=paper.MLP)),
        **of_speed(svd, by_id),
        **of_completion(results),
        **of_leaderboard(results),
    }


# The papers' own figures, and those that follow from a definition.
STATED_ELSEWHERE = {
    "sizes": list(paper.SIZES),
    "papers-users": [paper.USERS],
    "papers-tuning-users": [20],
    "papers-changed-lists": [[500, 1000]],
    "printed-indicator-at-five": [100 / 5],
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


def lead(reading, baseline, column="value"):
    wanted = {"method": "contra", "baseline": baseline, "metric": "m_contra", "size": "mean"}
    return values(reading, "comparisons", column, **wanted)


def deficit(reading, baseline):
    return [-each for each in lead(reading, baseline)]


def comebacks(reading, method="contra"):
    return values(reading, "comebacks", method=method)


def barred(reading):
    return replace(reading, removed_may_return=False)


def of_replicates(reading, source, **wanted):
    return reading.rows("replicates", source=source, **wanted)["value"]


def of_svd(svd):
    biased, network = (replace(svd, model=model) for model in (paper.BIASED_SVD, paper.MLP))
    movielens = replace(svd, datasets=["ml-100k", "ml-1m"])
    unaimed = of_replicates(svd, "diagnostics", method="contra", metric="ignores_item")
    table = []
    for reading in (svd, barred(svd), biased, network, barred(network)):
        for one in (replace(reading, datasets=[name]) for name in svd.datasets):
            methods = ("contra", "contra-rating", "blind", "similarity", "influence")
            table += [score(one, method) for method in methods]
            table += [lead(one, "influence", column) for column in ("value", "ci_low", "ci_high")]
    return {
        "comebacks": [comebacks(svd)],
        "influence-comebacks": [comebacks(svd, "influence")],
        "similarity-comebacks": [comebacks(svd, "similarity")],
        "biased-comebacks": [comebacks(biased)],
        "other-readings-comebacks": [comebacks(svd, "contra-rating") + comebacks(biased)],
        "chance": [values(svd, "summary", "chance", method="random", metric="m_contra")],
        **{
            control.replace("_", "-"): [values(svd, "controls", control=control)]
            for control in ("new_seed", "own_subset", "placebo")
        },
        **{name: [values(svd, "studies", name)] for name in ("replicates", "users", "factors")},
        "m-contra": [score(svd, "contra")],
        **{f"lead-over-{baseline}": [lead(svd, baseline)] for baseline in paper.BASELINES},
        "gap-to-blind": [list(map(abs, lead(svd, "blind")))],
        "biased-lead-over-influence": [lead(biased, "influence")],
        **{
            f"barred-{m}": [score(barred(svd), m)] for m in ("contra", "contra-rating", "influence")
        },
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
            return [int(key["user"]), before, len(rows), after, after]
    return []


def of_network(network):
    return {
        "network-size": [values(network, "studies", c) for c in ("replicates", "users", "subsets")],
        "network-placebo": [values(network, "controls", control="placebo")],
        "network-own-subset": [values(network, "controls", control="own_subset")],
        **{f"network-lead-over-{b}": [lead(network, b)] for b in ("influence", "similarity")},
        "network-comebacks": [comebacks(network)],
        "network-behind-blind": [deficit(network, "blind")],
        "barred-network-behind-influence": [deficit(barred(network), "influence")],
    }


def of_speed(svd, claims):
    def measured(finding):
        return [cell.measured.value for cell in finding.cells]

    def by_scope(claim):
        kinds = ("all parameters", "the user's own parameters")
        return [measured(claim.others[f"with influence always on {kind}"]) for kind in kinds]

    costly = of_replicates(svd, "tuning", metric="all_parameters")
    return {
        "influence-time-ratios": by_scope(claims["svd-influence-is-slower"]),
        "network-influence-time-ratios": by_scope(claims["mlp-influence-is-slower"]),
        "network-seconds": [measured(claims["mlp-under-a-second"].finding)],
        "replicates-with-cheap-influence": [(costly == 0).sum(), len(costly)],
    }


def of_completion(results):
    movielens = {"dataset": ["ml-100k", "ml-1m"]}

    def gap(method, metric="rmse"):
        wanted = {"method": method, "metric": metric, "fraction": 0.8}
        return results.rows("completion_gaps", **movielens, **wanted)["value"].to_numpy()

    shifts = results.rows("shift_users", dataset="ml-1m", method="puresvd", top_n=10)
    ours, theirs = (
        where(shifts, experiment=e)["users_changed"] for e in ("shift", "shift-large-rank")
    )
    lists = results.rows("completion_lists", method="sc", **movielens)
    return {
        "rmse-gain": [gap("uc")],
        "mae-gain": [gap("uc", "mae")],
        "biased-svd-gain": [-gap("svd-biased")],
        "centred-svd-gain": [-gap("centred-svd")],
        "changed-lists": [ours.count(), ours.median(), theirs.median()],
        "ratings-of-listed-items": [lists["median_item_ratings"]],
    }


def of_leaderboard(results):
    studies = [
        study
        for study in leaderboard_studies(results)
        if study["list_length"] == 1 and len(results.rows("summary", method="replay", **study))
    ]

    def column(table, name="value", **wanted):
        return pd.Series([results.rows(table, **wanted, **s)[name].item() for s in studies])

    def scores(metric):
        rows = (results.rows("summary", metric=metric, **study) for study in studies)
        return pd.DataFrame(own.set_index("method")["value"].to_dict() for own in rows)

    def firsts(metric):
        own = scores(metric)[models != "ease"]
        return (own["replay"] == own.max(axis="columns")).sum()

    models, m_contra = pd.Series(study["model"] for study in studies), scores("m_contra")
    origins = ("paper", "baseline", "published")
    known = {name for name, method in built_in_methods().items() if method.origin in origins}
    others = [m for m in m_contra if split_name(m).plain in known - {"contra", "leave-one-out"}]
    leads = m_contra.filter(regex="-lead$").rename(columns=lambda name: split_name(name).plain)
    gains = leads.sub(m_contra).melt()["value"].dropna()
    table = [m_contra["contra"], m_contra["leave-one-out-lead"], m_contra[others].max(axis=1)]
    table += [m_contra["replay"]]
    table += [column("masking", metric=m) for m in ("among_changes", "rank_correlation")]
    return {
        "gains-on-the-lead": [(gains > 0).sum(), len(gains), gains.median()],
        "leaderboard-table": pd.concat(table, axis=1).to_numpy().ravel().tolist(),
        "leaderboard-replicates": [column("studies", "replicates").min()],
        "leaderboard-network-placebo": [column("controls", control="placebo")[models == paper.MLP]],
        "replay-firsts": [firsts("counterfactual"), (models != "ease").sum(), firsts("masked")],
        "ease-at-most-five": [
            results.rows("smallest_summary", model="ease", metric="at_most_5")["value"]
        ],
    }


def findings_without_numbers(tables):
    """Whether the tables bear out each finding that the pages put in words alone."""
    results = Pooled.of(tables)
    svd = on_papers_data(results, paper.SVD)
    network, movielens = replace(svd, model=paper.MLP), replace(svd, datasets=["ml-100k", "ml-1m"])
    rankings = results["completion_lists"].groupby("method")["distinct_rankings"]
    on_ease = results.rows("masking", model="ease", metric="among_changes", list_length=1)

    def counterfactual(reading, size, end):
        wanted = {"method": "contra", "baseline": "influence", "metric": "counterfactual"}
        return values(reading, "comparisons", end, size=size, **wanted)

    return {
        "beats random": min(lead(svd, "random", "ci_low")) > 0,
        "beats similar items": min(lead(svd, "similarity", "ci_low")) > 0,
        "leads with one item": min(counterfactual(movielens, "1", "ci_low")) > 0,
        "trails with five": max(counterfactual(svd, "5", "ci_high")) < 0,
        "trails when barred": max(lead(barred(svd), "influence", "ci_high")) < 0,
        "also on the network": max(lead(barred(network), "influence", "ci_high")) < 0,
        "trails blind on the network": max(lead(network, "blind", "ci_high")) < 0,
        "SC has one ranking": rankings.max()["sc"] == 1,
        "the centred SVD has many": rankings.min()["centred-svd"] > 1,
        "masking stands in on EASE": on_ease["ci_low"].min() > 80,
    }
