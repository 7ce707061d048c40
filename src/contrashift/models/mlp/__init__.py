from collections.abc import Mapping
from typing import Any

from contrashift.models.family import COUNT, POSITIVE, Family, Option, values_to_try

# A study at this size would already take core-weeks; see docs/models.md.
MOST_FACTORS = 2048
_FACTORS = COUNT | {"maximum": MOST_FACTORS}


def _lists(**items: Mapping[str, Any]) -> dict[str, Any]:
    keys = {k: {"type": "array", "uniqueItems": True, "items": each} for k, each in items.items()}
    return {"type": "object", "additionalProperties": False, "properties": keys}


def _visit_seconds(settings: Mapping[str, Any]) -> float:
    return 280e-9 * (max(settings["factors"], 16) / 32) ** 1.7


FAMILY = Family(
    "mlp",
    labels={"mlp": "MLP", "mlp-smooth": "Smooth MLP"},
    options={
        # The grid, from section 4.3 of the Contra+ paper.
        "factors": values_to_try([32, 64, 128], _FACTORS, shapes_results=False),
        "learning_rates": values_to_try([0.01, 0.001, 0.0001], POSITIVE, shapes_results=False),
        # Only these may be chosen; an empty list allows all. The best cell on ML-100k costs about
        # twenty times this one.
        "choose_among": Option(
            {"factors": [32], "learning_rates": [0.01]},
            _lists(factors=_FACTORS, learning_rates=POSITIVE),
            shapes_results=False,
        ),
        # Ratings in one step of Adam.
        "batch_size": Option(1024, COUNT),
        # The share of the ratings held out, and the seed of that split and its models.
        "validation_share": Option(0.1, POSITIVE | {"exclusiveMaximum": 1}),
        "validation_seed": Option(0, {"type": "integer", "minimum": 0}),
        # A cell stops after this many epochs, or once `patience` epochs bring no better RMSE.
        "max_epochs": Option(60, COUNT),
        "patience": Option(5, COUNT),
        # Contra+ is also scored, but not tuned, with these further k and η.
        "further_nudges": Option(
            {"steps": [100], "eta": [0.002, 0.01, 0.05]},
            _lists(steps=COUNT, eta=POSITIVE),
            shapes_results=False,
        ),
    },
    visit_seconds=_visit_seconds,
    # The paper's k and η.
    nudges={
        "steps": values_to_try([500, 1000, 2000], COUNT),
        "eta": values_to_try([0.0001, 0.0005], POSITIVE),
    },
    rescales=True,
    devices=("cpu", "cuda"),
    tuned_on_validation=True,
)
