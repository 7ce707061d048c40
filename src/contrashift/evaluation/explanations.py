"""The scored users' explanations under each variant, with the time that they took."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.evaluation.design import Design
from contrashift.evaluation.judges import Lists
from contrashift.evaluation.masking import Masked, mask_rankings
from contrashift.evaluation.tuning import Tuned, mean_notes
from contrashift.explain.case import Case
from contrashift.explain.masking import allows_masking
from contrashift.explain.method import Method
from contrashift.models.base import Model
from contrashift.models.registry import probe_model
from contrashift.progress import progress

_RANDOM_DRAWS = 200
# This many users are ranked one by one to time them; the others together, which is quicker.
_USERS_TIMED = 20


@dataclass(frozen=True)
class Explanations:
    """One method's explanations of all the users."""

    # `picks[user, draw, :k]` indexes the user's history. Only a random method has many draws.
    picks: Ints
    # CPU time for each of the first users, and for the work that is done once a model.
    seconds: Floats
    setup_seconds: float
    notes: dict[str, float]
    uses: str = ""
    label: str = ""
    # None for a model that allows no masks.
    masked: Masked | None = None


# By variant and method.
Explained = dict[str, dict[str, Explanations]]


def explain(
    model: Model,
    design: Design,
    users: Sequence[int],
    tuned: Tuned,
    lists: Lists,
    with_masks: bool = True,
) -> Explained:
    """Explain with each method's tuned options. Variants that ask the same share the work."""
    methods = {method.name: method for method in design.find_methods()}
    done: dict[str, tuple[Explanations, list[Ints]]] = {}
    tasks: dict[str, dict[str, str]] = {}
    for key, variant in design.variants.items():
        for name, chosen in progress(tuned[key].items(), doing="explaining", unit="methods"):
            options = chosen | variant.rank_keywords(methods[name])
            task = tasks.setdefault(key, {})[name] = json.dumps([name, options])
            if task not in done:
                done[task] = explain_users(
                    model, methods[name], users, max(design.sizes), options | {"lists": lists}
                )
    by_task = {task: each for task, (each, _) in done.items()}
    # A mask on this model says nothing of the lists of a judge from other seeds.
    if with_masks and not lists and allows_masking(probe := probe_model(model)):
        cases = (Case(model, probe, user) for user in users)
        orders = [own for _, own in done.values()]
        for task, masked in zip(done, mask_rankings(cases, orders, design.sizes), strict=True):
            by_task[task] = replace(by_task[task], masked=masked)
    return {v: {name: by_task[task] for name, task in own.items()} for v, own in tasks.items()}


def explain_users(
    model: Model, method: Method, users: Sequence[int], size: int, options: Mapping[str, Any]
) -> tuple[Explanations, list[Ints]]:
    """One method's explanations, and each user's ranking of the whole history."""
    started = time.process_time()
    probe = probe_model(model)
    method.rank(model, probe, users[0], **options)
    first_call = time.process_time() - started
    rankings, seconds = [], []
    for user in users[:_USERS_TIMED]:
        started = time.process_time()
        rankings.append(method.rank(model, probe, user, **options))
        seconds.append(time.process_time() - started)
    if len(users) > _USERS_TIMED:
        rankings += method.rank_users(model, probe, users[_USERS_TIMED:], **options)
    draws = [[ranking.order[:size] for ranking in rankings]] + [
        [each.order[:size] for each in method.rank_users(model, probe, users, **options, draw=draw)]
        for draw in range(1, _RANDOM_DRAWS if method.is_random else 1)
    ]
    setup_seconds = max(first_call - seconds[0], 0)
    picks = np.array(draws).swapaxes(0, 1)
    facts = (np.array(seconds), setup_seconds, mean_notes(rankings), method.uses_on(probe))
    return Explanations(picks, *facts, method.label_on(probe)), [
        ranking.order for ranking in rankings
    ]


def removed_positions(model: Model, user: int, explanation: Ints) -> tuple[int, ...]:
    return tuple(sorted(model.ratings.history(user)[explanation].tolist()))


def pack_explanations(explained: Explained) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and arrays of explanations.npz."""
    header: dict[str, Any] = {}
    arrays: dict[str, Any] = {}
    for key, each in keyed(explained).items():
        header[key] = {n: getattr(each, n) for n in ("setup_seconds", "notes", "uses", "label")}
        arrays |= {f"{key}.picks": each.picks, f"{key}.seconds": each.seconds}
        masked = asdict(each.masked) if each.masked else {}
        arrays |= {f"{key}.{name}": counts for name, counts in masked.items()}
    return {"methods": header}, arrays


def unpack_explanations(
    header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], design: Design
) -> Explained:
    stored = {}
    for key, facts in header["methods"].items():
        counts = [
            arrays[name] for each in fields(Masked) if (name := f"{key}.{each.name}") in arrays
        ]
        stored[key] = Explanations(
            arrays[f"{key}.picks"],
            arrays[f"{key}.seconds"],
            **facts,
            masked=Masked(*counts) if counts else None,
        )
    return unkeyed(stored, design)


def keyed(values: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Values by variant and method, under the flat keys that files use."""
    return {
        _key(method, variant, number): value
        for number, (variant, by_method) in enumerate(values.items())
        for method, value in by_method.items()
    }


def unkeyed(stored: Mapping[str, Any], design: Design) -> dict[str, dict[str, Any]]:
    """The inverse of `keyed`. A method that was skipped has no key."""
    return {
        variant: {
            m: stored[key] for m in design.methods if (key := _key(m, variant, number)) in stored
        }
        for number, variant in enumerate(design.variants)
    }


def _key(method: str, variant: str, number: int) -> str:
    return f"{method}@{variant}" if number else method
