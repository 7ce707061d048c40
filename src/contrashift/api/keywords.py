"""The training keywords of `train`, `evaluate`, `audit` and `benchmark`, and of their commands.

The command's `--help` reads this module, so it imports nothing heavy.
"""

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypedDict, TypeVar, cast, get_args, get_type_hints

from contrashift.arguments import given_settings
from contrashift.data.reading.options import ReadKeywords
from contrashift.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


class TrainingKeywords(TypedDict, total=False):
    """Each has its type, its flag's placeholder and its help. None stands for the default."""

    factors: Annotated[int | None, "D", "size of the embeddings (default 32)"]
    seed: Annotated[int | None, "S", "seed of all that is random (default 0)"]
    epochs: Annotated[int | None, "N", "passes over the ratings (svd: 20)"]
    learning_rate: Annotated[float | None, "R", "size of a step (svd: 0.005)"]
    regularisation: Annotated[float | None, "L", "weight of the penalty on factors (svd: 0.02)"]
    penalty: Annotated[float | None, "L", "ease's penalty on its weights (default 300)"]
    max_items: Annotated[
        int | None,
        "N",
        "how many of the most rated items ease keeps (default: all; 10000 with over 10000 users)",
    ]


class Keywords(TrainingKeywords, ReadKeywords):
    """What a function takes that both reads ratings and trains on them."""


TRAINING_KEYWORDS = {
    name: get_args(hint)
    for name, hint in get_type_hints(TrainingKeywords, include_extras=True).items()
}
EASE_KEYWORDS = ("penalty", "max_items")


def split_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], ReadKeywords]:
    """The training settings that are given, and the reading options."""
    from contrashift.models.svd import SvdSettings

    known = list(Keywords.__annotations__)
    for name in keywords:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1, cutoff=0.75)
            hint = f"did you mean {close[0]}?" if close else "help() lists the keywords"
            raise InputError(f"unknown keyword {name!r}; {hint}")
    options = dict(keywords)
    settings = given_settings(**{name: options.pop(name, None) for name in TRAINING_KEYWORDS})
    # A model checks its own settings, but a bad rate is refused before any file is read.
    rates = settings.keys() & {"learning_rate", "regularisation"}
    SvdSettings.checked("svd", {name: settings[name] for name in rates})
    return settings, cast(ReadKeywords, options)


def documents_keywords(function: Function) -> Function:
    """Add the `Keywords` to a function's docstring, since its signature does not name them."""
    lines = [f"    {name}: {text}" for name, (_, _, text) in TRAINING_KEYWORDS.items()]
    lines = ["", "Training keywords:", *lines, "", "Any other keyword is one of `read_ratings`."]
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *lines])
    return function
