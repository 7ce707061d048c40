"""The description of a model family. Planning imports it, so it imports no engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from contrashift.data.ratings import Kind, Ratings

if TYPE_CHECKING:
    from contrashift.models.settings import Settings

# Pieces of JSON Schema, for `Option.allowed`.
COUNT: dict[str, Any] = {"type": "integer", "minimum": 1}
POSITIVE: dict[str, Any] = {"type": "number", "exclusiveMinimum": 0}


@dataclass(frozen=True)
class Option:
    """A key of the config: its default, and the JSON Schema of what else it may be."""

    default: Any
    allowed: Mapping[str, Any]
    # Whether another value makes a study of the same name mean something else.
    shapes_results: bool = True


def values_to_try(
    values: Sequence[Any], each: Mapping[str, Any], shapes_results: bool = True
) -> Option:
    """An option that lists the values of one axis of a grid."""
    allowed = {"type": "array", "minItems": 1, "uniqueItems": True, "items": each}
    return Option(list(values), allowed, shapes_results)


@dataclass(frozen=True)
class Family:
    """A family of models: a package in `models/` whose `__init__` has one of these as `FAMILY`.

    The package also has `model.py` with `MODEL`, a `Model`, and `probe.py` with `PROBE`, a `Probe`.
    """

    # The package's name, which also names its section of the config and of `tuning`.
    name: str
    # The label that figures and tables show, by model name.
    labels: Mapping[str, str]
    # The section of the config.
    options: Mapping[str, Option]
    # From a model's settings, the seconds for one rating in one epoch on the reference core of
    # docs/cluster.md.
    visit_seconds: Callable[[Mapping[str, Any]], float]
    # The type of its models' settings. Without one, they are a plain dict.
    settings: "type[Settings] | None" = None
    # Raise it when the same settings come to train another model: stored ones are then not reused.
    version: int = 1
    # The data that it can be trained on.
    kinds: Sequence[Kind] = ("ratings",)
    # Whether, trained on ratings, its scores estimate them. If not, scores only rank the items.
    predicts_ratings: bool = True
    # Whether its training suits only ratings of about 1 to 5, so that others are moved there.
    rescales: bool = False
    # For a family that cannot hold every item: returns the ratings of the items that it keeps.
    selects_items: Callable[[Ratings, Mapping[str, Any]], Ratings] | None = None
    # Whether a retraining for one user costs so little that users should never share one.
    retrains_users_alone: bool = False
    # Contra+'s grid: the options of `Probe.nudge`.
    nudges: Mapping[str, Option] = field(default_factory=dict)
    devices: Sequence[str] = ("cpu",)
    # Whether `options` describe a grid, from which `reproduction.selection` chooses the settings.
    tuned_on_validation: bool = False

    @property
    def defaults(self) -> dict[str, Any]:
        return {key: option.default for key, option in self.options.items()}

    def training_data(
        self, ratings: Ratings, settings: Mapping[str, Any], rescale: bool = True
    ) -> Ratings:
        """The ratings that its models are trained on, and keep as `Model.ratings`."""
        if self.selects_items:
            ratings = self.selects_items(ratings, settings)
        return ratings.for_training() if self.rescales and rescale else ratings
