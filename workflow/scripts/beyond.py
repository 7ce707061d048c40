"""The analyses of one study that go beyond the paper, made after its explanations are fixed."""

from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.explain.registry import find_method
from contrashift.models.registry import load_model, probe_model
from contrashift.studies.contra.ceiling import ceiling
from contrashift.studies.contra.datamodel import datamodel
from contrashift.studies.contra.smallest import smallest_by_user, smallest_summary
from contrashift.studies.contra.study import write_study_table
from contrashift.studies.contra.transfer import transfer
from contrashift.studies.contra.users import StudyUsers
from scripts.loading import load_study
from scripts.step import run_step


def main(
    ratings: Path,
    model: Path,
    users: Path,
    tuned: Path,
    explanations: Path,
    subsets: Path,
    counterfactuals: list[Path],
    label: dict[str, str],
    metric: dict[str, Any],
    methods: dict[str, Any],
    tables: list[Path],
    threads: int = 1,
) -> None:
    base, drawn = load_model(model, Ratings.load(ratings)), StudyUsers.load(users)
    study = load_study(base, drawn, explanations, subsets, counterfactuals, metric)
    options = formats.TUNED.load_json(tuned)["options"]
    scored = [find_method(name, methods["own"]) for name in methods["names"]]
    # Before the base model is probed, so that only one record of a training is held at a time.
    rows: dict[str, Any] = {"transfer": transfer(study, scored, options, threads)}
    probe = probe_model(base)
    rows["ceiling"] = ceiling(study)
    rows["datamodel"] = datamodel(study, probe, scored, options)
    rows["smallest"] = smallest_by_user(base, probe, study.users, threads)
    rows["smallest_summary"] = smallest_summary(rows["smallest"])
    for path in tables:
        write_study_table(rows[path.stem], path, base, label)


if __name__ == "__main__":
    run_step(main)
