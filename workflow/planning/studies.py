"""The studies that a config asks for: a model and a design each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from contrashift.errors import InputError
from contrashift.evaluation.design import MAIN, Design, Variant, model_key, replicate_settings
from contrashift.explain.own import check_entry
from contrashift.explain.registry import built_in_method, built_in_methods, find_method, split_name
from contrashift.models.family import Family
from contrashift.models.mlp import MOST_FACTORS_ON_GPU
from contrashift.models.registry import check_kind, families, family_of, own_model_settings
from planning.datasets import known_kind
from reproduction.contra.paper import RELU_MLP

Config = Mapping[str, Any]

# A GPU trains thousands of models at once, and takes about as long for fewer.
_SHARD_SIZES = {"cpu": 1000, "cuda": 10_000}


@dataclass(frozen=True)
class StudyPlan:
    """One study: `entry` is an experiment or a sensitivity variant, and `config` has the rest."""

    entry: Config
    config: Config
    variant: str = MAIN
    replicate: int = 1

    @property
    def dataset(self) -> str:
        return self.entry["dataset"]

    @property
    def model(self) -> str:
        return self.entry["model"]

    @cached_property
    def family(self) -> Family:
        return family_of(self.model, self._own_settings)

    @property
    def options(self) -> Config:
        """The family's section of the config."""
        return self.config.get(self.family.name, {})

    @property
    def shaping_options(self) -> dict[str, Any]:
        return {
            k: self.options[k] for k, each in self.family.options.items() if each.shapes_results
        }

    @property
    def device(self) -> str:
        """Where the model trains. `auto` is the CPU, since a GPU would round differently."""
        is_asked = self.config["device"] == "cuda" and self.family.name in self.config["device_for"]
        return "cuda" if is_asked else "cpu"

    @property
    def is_gpu_mlp(self) -> bool:
        return self.device == "cuda" and self.family.name == "mlp"

    @property
    def shard_size(self) -> int:
        return self.config["shard_size"] or _SHARD_SIZES[self.device]

    @cached_property
    def replicates(self) -> list["StudyPlan"]:
        """This study, which is a first replicate, and its later replicates."""
        count = self.entry.get("replicates", self.config["replicates"])
        later = range(2, count + 1) if self.variant == MAIN else ()
        return [self, *(replace(self, replicate=number) for number in later)]

    @property
    def settings(self) -> dict[str, Any]:
        """What `train_model` gets, before any choice on a validation split."""
        return replicate_settings(self._first_settings, self.replicate)

    @cached_property
    def _first_settings(self) -> dict[str, Any]:
        given = {}
        if not self.family.tuned_on_validation:
            given = {key: self.options[key] for key in self.family.options}
            given |= {"device": "cuda"} if self.device == "cuda" else {}
        own = {key: self.entry[key] for key in ("factors", "seed") if key in self.entry}
        return {**given, **self._own_settings, "seed": self.config["seed"], **own}

    @property
    def asks_further(self) -> bool:
        return self.entry.get("further", True)

    def cells(self, eligible: bool = True) -> list[str]:
        """The cells of the validation grid: those that may be chosen, or all."""
        among = self.options["choose_among"] if eligible else {}
        factors, rates = (among.get(k) or self.options[k] for k in ("factors", "learning_rates"))
        return [f"{size}_{float(rate)}" for size in factors for rate in rates]

    @property
    def eligible_factors(self) -> list[int]:
        """The sizes that validation may choose."""
        return self.options["choose_among"]["factors"] or self.options["factors"]

    @cached_property
    def design(self) -> Design:
        given = {**self.config, **self.config["protocol"], **self.entry}
        given |= {"variant": self.variant, "replicate": self.replicate, "masking_only": False}
        # A claim rests on the sensitivity study, so that keeps the paper's judge.
        given |= {} if self.variant == MAIN else {"judge_seeds": 0}
        names = dict.fromkeys([*self.config["methods"], *self.config["explainers"]])
        given["methods"] = [n for n in names if n not in self.entry.get("skip_methods", [])]
        given["sizes"], given["top"] = sorted(given["sizes"]), sorted(given["top"])
        # The ReLU network is among the experiments for its noise.
        given.setdefault("allow_noise", self.model == RELU_MLP)
        if self.family.retrains_users_alone:
            given["users_per_retraining"] = 1
        used = {self.family.name, *(split_name(name).plain for name in given["methods"])}
        given["tuning"] = {
            name: grid | self.entry.get("tuning", {}).get(name, {})
            for name, grid in self.config["tuning"].items()
            if name in used or name in ("influence", "similarity")
        }
        return Design(**{field.name: given[field.name] for field in fields(Design)})

    @property
    def model_key(self) -> str:
        seeds = self.design.judge_seeds
        return model_key(self.model, self.family, self._first_settings, self.replicate, seeds)

    @property
    def key(self) -> str:
        return self.design.study_folder(Path(), self.model_key).name

    @property
    def explanation_parts(self) -> int:
        """How many jobs retrain without the explanations; at most one a group of users."""
        groups = len(self.design.block("scored").whole.indices)
        most = groups * len(self.design.methods) * len(self.design.sizes)
        return min(groups, -(-most // self.shard_size))

    @property
    def protocol(self) -> dict[str, Any]:
        """The config's values that change the study's scores, but not its name or its size."""
        design = self.design
        sections = {
            "protocol": {key: getattr(design, key) for key in self.config["protocol"]},
            self.family.name: self.shaping_options,
            **{f"tuning.{name}": grid for name, grid in design.tuning.items()},
        }
        choices = {f"{name}.{key}": own[key] for name, own in sections.items() for key in own}
        choices |= {"eligible_cells": self.cells()} if self.family.tuned_on_validation else {}
        sharing = ["users_per_retraining"] if design.shares_retrainings else []
        return choices | {key: getattr(design, key) for key in ("sizes", "tuning_users", *sharing)}

    def check(self) -> None:
        """Refuse a wrong entry. Where one key is at fault, the message starts with `.key`."""
        known = [*families(), *self.config["models"]]
        if self.model not in known:
            raise InputError(
                f".model: unknown model {self.model!r}; choose from {', '.join(known)}"
            )
        if "factors" in self.entry and not self._takes_factors:
            origin = (
                f"the grid under `{self.family.name}`"
                if self.family.tuned_on_validation
                else "its code"
            )
            raise InputError(f".factors: the size of {self.model} comes from {origin}")
        if "top" in self.entry and self.variant != MAIN:
            raise InputError(".top: only an experiment is scored on longer lists")
        if self.entry.get("judge_seeds") and self.variant != MAIN:
            raise InputError(".judge_seeds: only an experiment is judged by other seeds")
        if "replicates" in self.entry and self.variant != MAIN:
            raise InputError(".replicates: only an experiment is replicated")
        if self.is_gpu_mlp and (most := max(self.eligible_factors)) > MOST_FACTORS_ON_GPU:
            raise InputError(
                f"on cuda the MLP takes at most {MOST_FACTORS_ON_GPU} factors, not "
                f"{most}: narrow mlp.choose_among.factors, or set device to cpu"
            )
        if kind := known_kind(self.config, self.dataset):
            check_kind(self.model, kind, self._own_settings)
        _check_methods(".skip_methods", self.entry.get("skip_methods", []), self.config)
        if not self.design.methods:
            raise InputError(".skip_methods: no method is left")

    @property
    def _takes_factors(self) -> bool:
        return "factors" in self.family.options and not self.family.tuned_on_validation

    @cached_property
    def _own_settings(self) -> dict[str, Any]:
        reference = self.config["models"].get(self.model)
        return own_model_settings(reference) if reference else {}


def plan_studies(config: Config) -> tuple[list[StudyPlan], list[StudyPlan]]:
    """The experiments, and the variants of the sensitivity study."""
    _check_across_keys(config)
    experiments = {
        f"experiments[{n}]": StudyPlan(e, config) for n, e in enumerate(config["experiments"])
    }
    section, variants = config["sensitivity"], {}
    for key in ("variants", "further_variants"):
        for index, variant in enumerate(section[key]):
            where, name = f"sensitivity.{key}[{index}]", variant["name"]
            if Variant.parse(name):
                raise InputError(f"{where}: the name {name!r} is kept for the experiments")
            variants[where] = StudyPlan(section["base"] | variant, config, name)
    return _checked(experiments), _checked(variants)


def _checked(plans: Mapping[str, StudyPlan]) -> list[StudyPlan]:
    seen = set()
    for where, plan in plans.items():
        try:
            plan.check()
        except InputError as error:
            raise InputError(
                f"{where}{'' if str(error).startswith('.') else ': '}{error}"
            ) from None
        if (plan.dataset, plan.key) in seen:
            raise InputError(f"{where}: {plan.key} on {plan.dataset} is listed twice")
        seen.add((plan.dataset, plan.key))
    return list(plans.values())


def _check_across_keys(config: Config) -> None:
    if max(config["sizes"]) >= config["protocol"]["min_ratings"]:
        raise InputError("sizes: each must be smaller than protocol.min_ratings")
    for key, built_in in (("explainers", built_in_methods()), ("models", families())):
        if taken := [name for name in config[key] if split_name(name).plain in built_in]:
            raise InputError(f"{key}: the name {taken[0]!r} is taken by a built-in one")
    _check_methods("methods", config["methods"], config)
    if config["against"] not in (None, *config["methods"], *config["explainers"]):
        raise InputError(f"against: {config['against']!r} is not among the run's methods")
    for entry in config["explainers"].values():
        check_entry(entry)
    with_cuda = {family.name for family in families().values() if "cuda" in family.devices}
    for name in sorted(set(config["device_for"]) - with_cuda):
        raise InputError(f"device_for: {name!r} is not one of {', '.join(sorted(with_cuda))}")
    for name in {family.name for family in families().values() if family.tuned_on_validation}:
        for key, values in config[name]["choose_among"].items():
            for value in set(values) - set(config[name][key]):
                raise InputError(f"{name}.choose_among.{key}: {value} is not in {name}.{key}")


def _check_methods(key: str, names: Sequence[str], config: Config) -> None:
    known = [*built_in_methods(), *config["explainers"]]
    for name in names:
        if built_in_method(name):
            # It refuses a suffix that the method cannot take.
            find_method(name)
        elif name not in known and split_name(name).without_liking not in known:
            raise InputError(f"{key}: unknown method {name!r}; choose from {', '.join(known)}")
