"""The steps of one study. The workflow runs each as a job, and `benchmark` runs them in a row."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.errors import InputError
from contrashift.evaluation.counterfactuals import Counterfactuals
from contrashift.evaluation.design import Design, Part
from contrashift.evaluation.explanations import (
    Explained,
    explain,
    keyed,
    pack_explanations,
    unkeyed,
    unpack_explanations,
)
from contrashift.evaluation.judges import Lists, lists_of
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.scoring import score_tables
from contrashift.evaluation.store import Retrained, Store, digest
from contrashift.evaluation.study import Rows, Study, Tables, study_tables
from contrashift.evaluation.tuning import Tuned, TuningSet, tune
from contrashift.own_code import source_files

TUNED_FILE, EXPLANATIONS_FILE = "tuned.json", "explanations.npz"
# Raised when a built-in explainer or a masking metric changes, so that no older file is scored.
_DEFINITIONS = 3


class Steps:
    """A study's steps. Each saves its result in `folder` or the store, and the next checks it."""

    def __init__(self, design: Design, store: Store, folder: Path) -> None:
        self.design, self.store, self.folder, self.model = design, store, folder, store.model
        self.users = design.draw_users(self.model.ratings)
        self._scored_users = self.users[design.tuning_users :]
        self._counterfactuals = Counterfactuals(self.model, design, self._scored_users)
        self._outcomes: dict[Part, list[list[Outcome]]] = {}

    def run(self) -> Tables:
        """Run every step in this process."""
        for part in self.design.parts:
            self.outcomes(part, compute=True)
        tables = self.tune()
        self.explain()
        self.retrain_explained()
        return tables | self.score()

    def outcomes(self, part: Part, compute: bool = False) -> list[list[Outcome]]:
        """The outcomes of one part of the study, by user and number."""
        if part not in self._outcomes:
            block, sampler = self.design.block(part), self.design.sampler(self.model.ratings)
            groups = sampler.groups(block.series, block.whole, self.users)
            retrained = self.store.shard(block.series, block.whole, groups, compute)
            found = {
                (removal.user, removal.number): outcome
                for removal, outcome in zip(chain(*groups), chain(*retrained), strict=True)
            }
            self._outcomes[part] = [
                [found[self.users[index], number] for number in range(block.count)]
                for index in block.indices
            ]
        return self._outcomes[part]

    def tune(self) -> Tables:
        made_for = self._made_for
        tuned, rows = tune(TuningSet(self.model, self.design, self.outcomes("tuning"), self.lists))
        formats.TUNED.save_json(self.folder / TUNED_FILE, made_for | {"options": keyed(tuned)})
        return self.tables(rows)

    def explain(self) -> None:
        """Explain the scored users' recommendations, without reading any of their outcomes."""
        made_for = self._made_for
        explained = explain(self.model, self.design, self._scored_users, self.tuned, self.lists)
        header, arrays = pack_explanations(explained)
        formats.EXPLANATIONS.save(self.folder / EXPLANATIONS_FILE, made_for | header, arrays)

    def retrain_explained(
        self, share: slice = slice(None), compute: bool = True
    ) -> list[Retrained]:
        """Retrain without each explanation, for a `share` of the groups of users."""
        groups = self._counterfactuals.groups(self.explained, share)
        return self.store.any_removals(self.folder / "outcomes", groups, compute)

    def score(self) -> Tables:
        controls = self.outcomes("controls") if "controls" in self.design.parts else []
        return self.tables({v: score_tables(study, controls) for v, study in self.studies.items()})

    def tables(self, by_variant: Mapping[str, Mapping[str, Rows]]) -> Tables:
        return study_tables(by_variant, self.model, self.design)

    @cached_property
    def lists(self) -> Lists:
        return lists_of(self.store.judge, self.users)

    @cached_property
    def tuned(self) -> Tuned:
        path = self.folder / TUNED_FILE
        return unkeyed(self._checked(path, formats.TUNED.load_json(path))["options"], self.design)

    @cached_property
    def explained(self) -> Explained:
        path = self.folder / EXPLANATIONS_FILE
        header, arrays = formats.EXPLANATIONS.load(path)
        return unpack_explanations(self._checked(path, header), arrays, self.design)

    @cached_property
    def studies(self) -> dict[str, Study]:
        """One `Study` for each variant."""
        model, design, users = self.model, self.design, self._scored_users
        subsets, retrained = self.outcomes("scored"), self.retrain_explained(compute=False)
        studies = {}
        for name, variant in design.variants.items():
            explained = self.explained[name]
            matched = self._counterfactuals.match(explained, retrained)
            studies[name] = Study(
                model, self.store.judge, design, variant, users, explained, subsets, matched
            )
        return studies

    @property
    def own_sources(self) -> list[Path]:
        """The files of the user's own explainers, and the user's modules that those import."""
        entries = self.design.explainers.values()
        functions = [each["function"] if isinstance(each, Mapping) else each for each in entries]
        return [file for each in functions if isinstance(each, str) for file in source_files(each)]

    @property
    def _made_for(self) -> dict[str, str]:
        code = sorted(file.read_bytes() for file in self.own_sources)
        asked = [self.store.source, self.design.for_explaining(), code, _DEFINITIONS]
        return {"made_for": digest(asked)}

    def _checked(self, path: Path, header: Mapping[str, Any]) -> Mapping[str, Any]:
        if header.get("made_for") != self._made_for["made_for"]:
            raise InputError(
                f"{path} was made for another model, other settings or other code: "
                "delete it and run again"
            )
        return header
