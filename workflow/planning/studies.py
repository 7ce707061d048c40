"""The studies that a config asks for: a model, some users, and a reading of the paper each."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from contrashift.errors import InputError
from contrashift.explain.own import split_reference
from contrashift.explain.registry import LIKED_SUFFIX, built_in_methods
from contrashift.models.registry import families, module_name
from contrashift.studies.contra.removals import SINGLE_CONTROLS
from contrashift.studies.contra.shard import Shard

MAIN = "main"
METHODS = built_in_methods()
FAMILIES = {model: family.name for model, family in families().items()}

_TRAINING_KEYS = {
    "svd": ("epochs", "learning_rate", "regularisation"),
    "mlp": ("batch_size", "validation_share", "validation_seed", "max_epochs", "patience"),
}


@dataclass(frozen=True)
class StudyPlan:
    """`entry` is one of the config's experiments or sensitivity variants; `config` has the rest."""

    entry: Mapping[str, Any]
    config: Mapping[str, Any]
    variant: str = MAIN

    @property
    def dataset(self) -> str:
        return self.entry["dataset"]

    @property
    def model(self) -> str:
        return self.entry["model"]

    @property
    def family(self) -> str:
        return FAMILIES[self.model]

    @property
    def users(self) -> int:
        return self.entry.get("users", self.config["users"])

    @property
    def subsets(self) -> int:
        return self.entry.get("subsets", self.config["subsets"])

    @property
    def controls(self) -> int:
        return len(SINGLE_CONTROLS) + self.choice("placebos")

    def choice(self, key: str) -> Any:
        return self.entry.get(key, self.config["protocol"][key])

    @property
    def is_selected(self) -> bool:
        """Whether the model's settings are chosen on a validation split, not given."""
        return self.family == "mlp"

    @property
    def settings(self) -> dict[str, Any]:
        given = {} if self.is_selected else self.config[self.family]
        own = {key: self.entry[key] for key in ("factors", "seed") if key in self.entry}
        return {**given, "seed": self.config["seed"], **own}

    @property
    def model_key(self) -> str:
        """Names the model's folder, which studies of the same model share."""
        factors = "" if self.is_selected else f"-{self.settings['factors']}"
        return f"{self.model}{factors}-seed{self.settings['seed']}"

    @property
    def key(self) -> str:
        return self.model_key if self.variant == MAIN else f"{self.model_key}_{self.variant}"

    def module(self, part: str) -> str:
        return module_name(self.model, part)

    def series(self, kind: str) -> str:
        return f"{kind}-fresh-seeds" if self.choice("fresh_seeds") else kind

    def block(self, part: str) -> tuple[str, Shard]:
        """The series and block of retrainings of the `tuning` or `scored` users, or `controls`."""
        first = self.config["tuning_users"]
        places = range(first) if part == "tuning" else range(first, first + self.users)
        if part == "controls":
            return self.series("controls"), Shard(places, range(self.controls))
        return self.series("subsets"), Shard(places, range(self.subsets))

    @property
    def explanation_parts(self) -> int:
        """How many jobs retrain without the explanations; at most one a user."""
        most = self.users * len(self.config["methods"]) * len(self.config["sizes"])
        return min(self.users, -(-most // self.config["shard_size"]))

    @property
    def label_json(self) -> str:
        return _json({"dataset": self.dataset, "variant": self.variant})

    @property
    def metric_json(self) -> str:
        reading = {key: self.choice(key) for key in ("indicator", "removed_may_return")}
        return _json({"subsets": self.subsets, "sizes": sorted(self.config["sizes"]), **reading})

    @property
    def settings_json(self) -> str:
        return _json(self.settings)

    @property
    def grids_json(self) -> str:
        grids = self._grids()
        liked = {"liked_by": self.choice("liked_by"), "liked_stars": [self.choice("liked_stars")]}
        return _json({"model": grids.pop(self.family), "liked": liked, **grids})

    @property
    def protocol_json(self) -> str:
        """What changes the study's meaning, though not its name or size; by config key."""
        sections = {
            "protocol": {key: self.choice(key) for key in self.config["protocol"]},
            self.family: {
                key: self.config[self.family][key] for key in _TRAINING_KEYS[self.family]
            },
            **{f"tuning.{name}": grid for name, grid in self._grids().items()},
        }
        choices = {f"{name}.{key}": own[key] for name, own in sections.items() for key in own}
        sizes = sorted(self.config["sizes"])
        return _json({**choices, "sizes": sizes, "tuning_users": self.config["tuning_users"]})

    def _grids(self) -> dict[str, Any]:
        """Contra+'s on this family, and the baselines'."""
        own = self.entry.get("tuning", {})
        return {
            name: grid | own.get(name, {})
            for name, grid in self.config["tuning"].items()
            if name == self.family or name not in FAMILIES
        }


def plan_experiments(config: Mapping[str, Any]) -> list[StudyPlan]:
    entries = _by_place("experiments", config["experiments"])
    return _checked({place: StudyPlan(entry, config) for place, entry in entries.items()})


def plan_sensitivity(config: Mapping[str, Any]) -> list[StudyPlan]:
    section, plans = config["sensitivity"], {}
    for key in ("variants", "further_variants"):
        for place, variant in _by_place(f"sensitivity.{key}", section[key]).items():
            if variant["name"] == MAIN:
                raise InputError(f"{place}: the name {MAIN!r} is kept for the experiments")
            plans[place] = StudyPlan(section["base"] | variant, config, variant["name"])
    return _checked(plans)


def methods_json(config: Mapping[str, Any]) -> str:
    """The methods to score. A digest of each user's own file makes an edit to it rerun them."""
    own = config["explainers"]
    for name in own:
        if name.removesuffix(LIKED_SUFFIX) in METHODS:
            raise InputError(f"explainers: the name {name!r} is taken by a built-in method")
    for name in config["methods"]:
        if name not in own and name.removesuffix(LIKED_SUFFIX) not in (*METHODS, *own):
            known = ", ".join([*METHODS, *own])
            raise InputError(f"methods: unknown method {name!r}; choose from {known}")
    files = [split_reference(reference)[0].read_bytes() for reference in own.values()]
    return _json(
        {
            "names": list(dict.fromkeys([*config["methods"], *own])),
            "own": own,
            "digests": [hashlib.sha256(content).hexdigest()[:16] for content in files],
        }
    )


def _by_place(key: str, entries: Sequence[Any]) -> dict[str, Any]:
    """Each entry under the name that an error gives it."""
    return {f"{key}[{index}]": entry for index, entry in enumerate(entries)}


def _checked(plans: Mapping[str, StudyPlan]) -> list[StudyPlan]:
    seen = set()
    for place, plan in plans.items():
        if plan.model not in FAMILIES:
            known = ", ".join(FAMILIES)
            raise InputError(f"{place}.model: unknown model {plan.model!r}; choose from {known}")
        if plan.is_selected and "factors" in plan.entry:
            raise InputError(f"{place}.factors: the MLP's size comes from the grid under `mlp`")
        if (plan.dataset, plan.key) in seen:
            raise InputError(f"{place}: {plan.key} on {plan.dataset} is listed twice")
        if max(plan.config["sizes"]) >= plan.choice("min_ratings"):
            raise InputError("sizes: each must be smaller than protocol.min_ratings")
        seen.add((plan.dataset, plan.key))
    return list(plans.values())


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
