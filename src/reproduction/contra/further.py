"""The further analyses of a study, above all its smallest explanations beside ACCENT's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Ints
from contrashift.evaluation.further import method_tables
from contrashift.evaluation.outcomes import require_repeatable
from contrashift.evaluation.statistics import UNBOUNDED, bootstrap_mean, bounds_of
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.study import Rows, Study, Tables
from contrashift.explain import accent
from contrashift.explain.case import Case
from contrashift.explain.smallest import LARGEST, Smallest, smallest_explanations
from contrashift.models.base import Model, Retraining, best_items
from contrashift.models.probe import Probe
from contrashift.models.registry import probe_model
from reproduction.contra.ceiling import ceiling

# These analyses retrain users alone, which is too slow for all the users of a wide study.
_USERS_OF_A_WIDE_STUDY = 100
_SIZES = (1, 2, 3, 5, 10, LARGEST)
_COLUMNS = ["method", "damping", "metric", "value", "ci_low", "ci_high", "users"]


def further_tables(steps: Steps) -> Tables:
    """The tables of `snakemake further`: the leaderboard's, the ceiling, and the smallest sets."""
    count = _USERS_OF_A_WIDE_STUDY if steps.design.shares_retrainings else steps.design.users
    studies = {variant: _first_users(study, count) for variant, study in steps.studies.items()}
    # These come first, so that only one record of a training is in memory at a time.
    tables = method_tables(steps, studies)
    rows: dict[str, dict[str, Rows]] = {v: {"ceiling": ceiling(s)} for v, s in studies.items()}
    first = steps.design.first_variant
    rows[first] |= {"smallest": [], "smallest_summary": [], "smallest_compared": []}
    # The search for the smallest sets is about the explained model's own recommendations.
    if not steps.design.judge_seeds:
        model, probe, threads = steps.model, probe_model(steps.model), steps.store.threads
        users, by_user = studies[first].users, None
        if not probe.lacks(["replay"]):
            by_user = smallest_by_user(model, probe, users, threads)
            rows[first] |= {"smallest": by_user, "smallest_summary": smallest_summary(by_user)}
        rows[first]["smallest_compared"] = smallest_compared(model, probe, users, by_user, threads)
    return tables | steps.tables(rows)


def _first_users(study: Study, count: int) -> Study:
    explanations = {
        method: replace(each, picks=each.picks[:count], masked=None)
        for method, each in study.explanations.items()
    }
    return replace(
        study,
        users=study.users[:count],
        explanations=explanations,
        subsets=study.subsets[:count],
        counterfactuals={method: own[:count] for method, own in study.counterfactuals.items()},
    )


def smallest_by_user(
    model: Model, probe: Probe, users: Sequence[int], threads: int = 1
) -> pd.DataFrame:
    """The rows of smallest.csv."""
    require_repeatable(model, users[0])
    cases = [Case(model, probe, user) for user in users]
    return _by_user(cases, smallest_explanations(cases, threads=threads))


def _by_user(cases: Sequence[Case], found: Sequence[Smallest | None]) -> pd.DataFrame:
    table = pd.DataFrame([_describe(*each) for each in zip(cases, found, strict=True)])
    return table.astype(dict.fromkeys(("size", "predicted_size", "retrainings"), "Int64"))


def smallest_summary(by_user: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """The rows of smallest_summary.csv. A size counts only where it was confirmed."""
    confirmed = by_user["confirmed"].to_numpy()
    found = by_user["found"].to_numpy()
    sizes = by_user["size"].to_numpy(float, na_value=np.nan)
    predicted = by_user["predicted_size"].to_numpy(float, na_value=np.nan)
    shares = {
        "found": found,
        "confirmed": confirmed[found],
        "confirmed_as_predicted": (confirmed & (sizes <= predicted))[~np.isnan(predicted)],
        **{f"at_most_{size}": confirmed & (sizes <= size) for size in _SIZES},
    }
    metrics = {name: 100.0 * values for name, values in shares.items()}
    for metric, values in (metrics | {"mean_size": sizes[confirmed]}).items():
        yield {"metric": metric, **bootstrap_mean(values, bounds_of(metric)), "users": len(values)}
    median = np.median(sizes[confirmed]) if confirmed.any() else np.nan
    yield {"metric": "median_size", "value": median, "users": int(confirmed.sum())}


def _describe(case: Case, found: Smallest | None) -> dict[str, Any]:
    ratings = case.model.ratings
    return {
        "user": ratings.user_ids[case.user],
        "history": len(case.history),
        "recommendation": ratings.item_ids[case.item],
        "lead": case.scores[case.item] - case.scores[case.rivals(1)[0]],
        "found": found is not None,
        "size": len(found.removed) if found else None,
        "replacement": ratings.item_ids[found.replacement] if found else None,
        "confirmed": bool(found and found.confirmed),
        "predicted_size": found.predicted_size if found else None,
        "retrainings": found.retrainings if found else None,
    }


def smallest_compared(
    model: Model, probe: Probe, users: Sequence[int], ours: pd.DataFrame | None, threads: int = 1
) -> pd.DataFrame:
    """The rows of smallest_compared.csv. `ours` is smallest.csv, if the model has a replay.

    Damping trades ACCENT's sizes against its confirmations, and tuning on M_contra looks at
    neither. So every damping of its grid is shown, with the largest k.
    """
    rows = [] if ours is None else [{"method": "replay", **row} for row in _summary(ours)]
    if accent.METHOD.why_not(model, probe):
        return pd.DataFrame(rows, columns=_COLUMNS)
    cases = [Case(model, probe, user) for user in users]
    for damping, found in _accents_sets(cases, threads).items():
        theirs = _by_user(cases, found)
        own = [*_summary(theirs), *([] if ours is None else [_excess(theirs, ours)])]
        rows += [{"method": "accent", "damping": damping, **row} for row in own]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _accents_sets(cases: Sequence[Case], threads: int) -> dict[float, list[Smallest | None]]:
    """ACCENT's sets by damping, checked by retraining. Like ours, none exceeds `LARGEST`."""
    top, dampings = max(accent.METHOD.grid["top"].default), accent.METHOD.grid["damping"].default
    if cases[0].probe.lacks(accent.METHOD.needs):
        # Masked scores stand in for FIA here, and nothing is damped.
        dampings = [np.nan]
    proposed = {
        (damping, case): swap.removed
        for damping in dampings
        for case in cases
        if (swap := accent.smallest_swap(case, top, damping)) and 0 < len(swap.removed) <= LARGEST
    }
    distinct = list(dict.fromkeys((case, frozenset(h)) for (_, case), h in proposed.items()))
    retrainings = [Retraining(case.user, case.positions[sorted(h)]) for case, h in distinct]
    scores = dict(zip(distinct, cases[0].model.retrain(retrainings, threads), strict=True))

    def checked(case: Case, removed: Ints | None) -> Smallest | None:
        if removed is None:
            return None
        best = int(best_items(scores[case, frozenset(removed)], case.history, 1)[0])
        return Smallest(removed, best, best != case.item, 1, len(removed))

    return {d: [checked(case, proposed.get((d, case))) for case in cases] for d in dampings}


def _summary(by_user: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """The summary with the number of retrainings, since our search may need several."""
    yield from smallest_summary(by_user)
    counts = by_user["retrainings"].dropna().to_numpy(float)
    yield {"metric": "retrainings", **bootstrap_mean(counts, UNBOUNDED), "users": len(counts)}


def _excess(theirs: pd.DataFrame, ours: pd.DataFrame) -> dict[str, Any]:
    """ACCENT's size less ours, over the users for whom both are confirmed."""
    both = theirs["confirmed"] & ours["confirmed"]
    excess = (theirs["size"] - ours["size"])[both].to_numpy(float)
    return {
        "metric": "size_less_replays",
        **bootstrap_mean(excess, UNBOUNDED),
        "users": len(excess),
    }
