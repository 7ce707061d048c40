"""A user's own explainer: a function from a `Case` to one weight for each rating of the history.

Its `label`, `grid` and `needs` are attributes of the function, or keys of its entry in the config.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.errors import InputError
from contrashift.explain.case import Case, Ranking
from contrashift.explain.guard import guarded
from contrashift.explain.method import Access, Method, one_by_one, summed_weights
from contrashift.models.family import Option, values_to_try
from contrashift.models.probe import Need
from contrashift.own_code import REFERENCE_SCHEMA, load_function, split_reference

# `file.py:function`, a function, or a map with one of those under `function`.
Entry = str | Callable[..., Any] | Mapping[str, Any]

# The nudge would bring Contra+'s grid with it.
_NEEDS = [need for need in get_args(Need) if need != "nudge"]
# An option may not be named like an argument of `Method` or a column of tuning.csv.
_TAKEN = (
    *("case", "cases", "draw", "liked_by", "liked_stars", "probe", "removed_may_return"),
    *("list_length", "removed", "self", "user", "users"),
    *("chosen", "dataset", "factors", "method", "model", "mostly_ignores_item", "seed"),
    *("seconds", "users_counted", "value", "variant", "as_printed", "shares_retrainings"),
    *("judge_seeds", "masking_only", "lists"),
)
_VALUE = {"type": ["number", "string", "boolean", "null"]}

ENTRY_SCHEMA: dict[str, Any] = {
    "type": ["string", "object"],
    "pattern": REFERENCE_SCHEMA["pattern"],
    "required": ["function"],
    "additionalProperties": False,
    "properties": {
        "function": REFERENCE_SCHEMA,
        "label": {"type": "string", "minLength": 1},
        "grid": {"type": "object", "additionalProperties": values_to_try([], _VALUE).allowed},
        "needs": {"type": "array", "items": {"enum": _NEEDS}},
    },
}


def check_entry(entry: str | Mapping[str, Any]) -> None:
    """Check that an entry's file exists and its grid is sound, without running the file."""
    described = _as_map(entry)
    split_reference(described["function"])
    _checked_grid(described["function"], described.get("grid", {}))


def load_own_method(name: str, entry: Entry) -> Method:
    described = _as_map(entry)
    function = described.pop("function")
    return own_method(
        name, load_function(function) if isinstance(function, str) else function, **described
    )


def own_method(name: str, function: Callable[..., Any], **described: Any) -> Method:
    """A `Method` from a user's function. `described` replaces the function's attributes."""
    label, grid, needs = (
        described.get(key, getattr(function, key, default))
        for key, default in (("label", name), ("grid", {}), ("needs", None))
    )
    options = _checked_grid(name, grid)
    _check_signature(name, function, list(options))
    # One that does not say is taken to use embeddings and gradients.
    least: Access = "gradients" if needs is None else "scores"
    needs = () if needs is None else needs
    if isinstance(needs, str) or set(needs) - set(_NEEDS):
        raise InputError(
            f"the needs of the explainer {name!r} must be a list of some of {', '.join(_NEEDS)}, "
            f"not {needs!r}"
        )
    # Where nothing is tuned, an option without a default of its own takes its first value.
    untuned = {key: options[key].default[0] for key in _without_default(function) if key in options}

    def explain(case: Case, **chosen: Any) -> Ranking:
        returned = function(guarded(case, method.uses), **untuned | chosen)
        return Ranking.by_weight(case, _checked_weights(name, case, returned))

    def predict(case: Case, removed: Bools, **chosen: Any) -> dict[tuple[str, str], Floats]:
        """Predict both the score and the lead, since the weights may be falls of either."""
        (change,) = summed_weights(one_by_one(explain))(case, removed, **chosen).values()
        return {("score", "sum"): change, ("lead", "sum"): change}

    method = Method(
        name,
        one_by_one(explain),
        str(label),
        grid=options,
        needs=needs,
        predict=predict,
        has_rivals=True,
        least_access=least,
    )
    return method


def _as_map(entry: Entry) -> dict[str, Any]:
    described = dict(entry) if isinstance(entry, Mapping) else {"function": entry}
    keys = ENTRY_SCHEMA["properties"]
    function = described.get("function")
    if described.keys() - keys or not (isinstance(function, str) or callable(function)):
        raise InputError(
            f"an explainer is a function, file.py:function, or a map with that under `function` "
            f"and perhaps label, grid and needs; not {entry!r:.80}"
        )
    return described


def _checked_grid(name: str, grid: Any) -> dict[str, Option]:
    about = f"the grid of the explainer {name!r}"
    if not isinstance(grid, Mapping):
        raise InputError(f"{about} must map each option to a list of values, not {grid!r:.80}")
    options = {}
    for key, given in grid.items():
        if key in _TAKEN:
            raise InputError(f"{about} has the option {key!r}, a name that is taken: rename it")
        is_list = isinstance(given, Sequence | np.ndarray) and not isinstance(given, str)
        values = [v.item() if isinstance(v, np.generic) else v for v in given] if is_list else []
        if not values or not all(isinstance(v, int | float | str | None) for v in values):
            raise InputError(
                f"{about} must give {key!r} a list of numbers, strings or booleans, "
                f"not {given!r:.80}"
            )
        options[key] = values_to_try(values, _VALUE)
    return options


def _check_signature(name: str, function: Callable[..., Any], options: Sequence[str]) -> None:
    try:
        inspect.signature(function).bind(None, **dict.fromkeys(options))
    except TypeError as error:
        call = ", ".join(["case", *(f"{option}=..." for option in options)])
        raise InputError(
            f"the explainer {name!r} cannot be called with ({call}): {error}"
        ) from None


def _without_default(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


def _checked_weights(name: str, case: Case, returned: Any) -> Floats:
    try:
        weights = np.array(returned, dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != case.history.shape or not np.isfinite(weights).all():
        raise InputError(
            f"the explainer {name!r} must return one finite number for each of the user's "
            f"{len(case.history)} {case.model.ratings.kind}, and returned {returned!r:.80}"
        )
    return weights
