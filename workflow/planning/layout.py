"""Finds the study that a job's wildcards mean, and its files."""

from collections.abc import Sequence
from typing import Any

from planning.studies import StudyPlan


class Layout:
    """`model` and `study` are the patterns of a model's folder and of a study's."""

    def __init__(self, model: str, study: str, studies: Sequence[StudyPlan]) -> None:
        self._model, self._study = model, study
        self._by_model = {(each.dataset, each.model_key): each for each in studies}
        self._by_study = {(each.dataset, each.key): each for each in studies}

    def model_of(self, wildcards: Any) -> StudyPlan:
        """One of the studies that share this model."""
        return self._by_model[wildcards.dataset, wildcards.model]

    def study_of(self, wildcards: Any) -> StudyPlan:
        return self._by_study[wildcards.dataset, wildcards.study]

    def base_model(self, wildcards: Any) -> str:
        study = self.study_of(wildcards)
        return f"{self._model.format(dataset=study.dataset, model=study.model_key)}/model.npz"

    def study_file(self, study: StudyPlan, name: str) -> str:
        return f"{self._study.format(dataset=study.dataset, study=study.key)}/{name}"
