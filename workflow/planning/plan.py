"""The plan of a run: its studies, their files, and the shards that their jobs retrain."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from contrashift.evaluation.design import Part
from contrashift.evaluation.shards import Shard, gaps
from planning.completion import check_completion
from planning.datasets import check_dataset_names
from planning.studies import Config, StudyPlan, plan_studies
from reproduction.catalogue import FURTHER_TABLES, REPLICATED_TABLES

OfJob = Callable[[Any], Any]


class Plan:
    def __init__(self, config: Config) -> None:
        self.config, self.folder = config, f"results/{config['name']}"
        self.experiments, self.variants = plan_studies(config)
        self.replicates = [each for first in self.experiments for each in first.replicates]
        self.studies = studies = self.replicates + self.variants
        check_dataset_names(config, [study.dataset for study in studies])
        check_completion(config)
        self._by_study = {(each.dataset, each.key): each for each in studies}
        # A job on a model takes its settings from the first study of that model.
        self._by_model = {
            (s.dataset, key): s for s in reversed(studies) for key in (s.model, s.model_key)
        }

    @property
    def device_note(self) -> str:
        """What `device: cuda` leaves on the CPU, where the user may not expect it."""
        if self.config["device"] != "cuda":
            return ""
        families = [study.family for study in self.replicates if study.device == "cpu"]
        if able := sorted({family.name for family in families if "cuda" in family.devices}):
            both = ",".join([*self.config["device_for"], *able])
            return (
                f"{' and '.join(able)} will train on the CPU, though device is cuda. For the GPU, "
                f"set device_for=[{both}]."
            )
        is_used = any(study.device == "cuda" for study in self.replicates)
        return "" if is_used else "No GPU is used: no model of this run can train on one."

    def study(self, wildcards: Any) -> StudyPlan:
        if "study" in dict(wildcards.items()):
            return self._by_study[wildcards["dataset"], wildcards["study"]]
        return self._by_model[wildcards["dataset"], wildcards["model"]]

    def choice_file(self, study: StudyPlan) -> str:
        return f"{self.folder}/models/{study.dataset}/{study.model}-choice.json"

    def grid_folder(self, study: StudyPlan) -> str:
        return f"{self.folder}/models/{study.dataset}/{study.model}-grid"

    def study_tables(self, studies: Sequence[StudyPlan], names: Sequence[str]) -> list[str]:
        return [
            f"{self.folder}/studies/{study.dataset}/{study.key}/{name}.csv"
            for name in names
            for study in studies
            if name != "sharing" or study.design.checks_sharing
        ]

    def shard_receipts(self, study: StudyPlan, part: Part) -> list[str]:
        folder, whole = self._series_folder(study, part), study.design.block(part).whole
        return sorted(f"{folder}/{s.name}.json" for s in self._shards[folder] if s.overlaps(whole))

    # --- Input functions ---

    def trained(self, wildcards: Any) -> str:
        study = self.study(wildcards)
        return f"{self.folder}/receipts/train/{study.dataset}/{study.model_key}.json"

    def checked(self, wildcards: Any) -> str:
        """The receipt of the first replicate's check, which serves the later ones too."""
        first = replace(self.study(wildcards), replicate=1)
        return f"{self.folder}/receipts/check/{first.dataset}/{first.model_key}.json"

    def replicated(self, wildcards: Any) -> list[str]:
        """The tables of each replicate that are pooled. Only an MLP's claims need its grid."""
        first = self.study(wildcards)
        has_steps = "further_nudges" in first.options
        names = [name for name in REPLICATED_TABLES if has_steps or name != "mlp_sensitivity"]
        return self.study_tables(first.replicates, names)

    def done_once(self, wildcards: Any) -> list[str]:
        first = self.study(wildcards)
        further = FURTHER_TABLES if first.asks_further else ()
        return self.study_tables([first], ["grid", "sharing", *further])

    def choice(self, wildcards: Any) -> list[str]:
        study = self.study(wildcards)
        return [self.choice_file(study)] if study.family.tuned_on_validation else []

    def validated(self, eligible: bool) -> OfJob:
        folder = f"{self.folder}/receipts/validate"
        return lambda w: [
            f"{folder}/{w['dataset']}/{w['model']}/{cell}.json"
            for cell in self.study(w).cells(eligible)
        ]

    def retrained(self, *parts: Part) -> OfJob:
        return lambda w: [f for part in parts for f in self.shard_receipts(self.study(w), part)]

    def retrained_explained(self, wildcards: Any) -> list[str]:
        study = self.study(wildcards)
        folder = f"{self.folder}/receipts/retrain_explained/{study.dataset}/{study.key}"
        parts = study.explanation_parts
        return [f"{folder}/{part + 1}-of-{parts}.json" for part in range(parts)]

    @cached_property
    def _shards(self) -> dict[str, list[Shard]]:
        """Each series' shards. Finished ones keep their shape, so a larger study only adds jobs."""
        blocks, sizes = defaultdict(list), {}
        for study in self.studies:
            for part in study.design.parts:
                folder = self._series_folder(study, part)
                blocks[folder].append(study.design.block(part).whole)
                sizes[folder] = study.shard_size
        shards = {folder: _finished(Path(folder), own) for folder, own in blocks.items()}
        for folder, own in blocks.items():
            for block in own:
                shards[folder] += cover(block, shards[folder], sizes[folder])
        return shards

    def _series_folder(self, study: StudyPlan, part: Part) -> str:
        series = study.design.block(part).series.name
        return f"{self.folder}/receipts/retrain/{study.dataset}/{study.model_key}/{series}"


def cover(block: Shard, present: Sequence[Shard], size: int) -> list[Shard]:
    """Shards of at most `size` retrainings for the part of `block` that `present` leaves out."""
    taken = {slot for shard in present for slot in shard.slots()}
    added, waiting = [], gaps(block, taken)
    while waiting:
        first, *rest = waiting.pop().split(size)
        added.append(first)
        waiting += rest
    return added


def _finished(folder: Path, blocks: Sequence[Shard]) -> list[Shard]:
    """The finished shards that lie within the blocks and do not overlap."""
    free, kept = {slot for block in blocks for slot in block.slots()}, []
    for path in sorted(folder.glob("*.json")):
        if (shard := Shard.parse(path.stem)) and free >= (slots := set(shard.slots())):
            free -= slots
            kept.append(shard)
    return kept
