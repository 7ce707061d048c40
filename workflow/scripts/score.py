"""Score one study, and write its tables."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from contrashift.data.ratings import Ratings
from contrashift.models.registry import load_model
from contrashift.studies.contra import side_tables
from contrashift.studies.contra.gather import gather_outcomes
from contrashift.studies.contra.scoring import score_study
from contrashift.studies.contra.study import write_study_table
from contrashift.studies.contra.users import StudyUsers
from scripts.loading import load_study
from scripts.step import run_step


def main(
    ratings: Path,
    model: Path,
    users: Path,
    explanations: Path,
    subsets: Path,
    controls: Path,
    control_count: int,
    counterfactuals: list[Path],
    label: dict[str, str],
    metric: dict[str, Any],
    protocol: dict[str, Any],
    tables: list[Path],
) -> None:
    base, drawn = load_model(model, Ratings.load(ratings)), StudyUsers.load(users)
    study = replace(
        load_study(base, drawn, explanations, subsets, counterfactuals, metric),
        controls=gather_outcomes(controls, base, drawn.scored, len(drawn.tuning), control_count),
    )
    scores, liked_stars = score_study(study), protocol["protocol.liked_stars"]
    rows: dict[str, Any] = {
        "explanations": scores.by_size(),
        "summary": scores.over_sizes(),
        "comparisons": scores.comparisons(),
        "user_scores": scores.by_user(),
        "studies": side_tables.overview(study),
        "controls": side_tables.controls(study),
        "contingency": side_tables.contingency(study),
        "timings": side_tables.timings(study),
        "diagnostics": side_tables.diagnostics(study, liked_stars),
        "examples": side_tables.examples(study, liked_stars),
        "protocol": [{"key": key, "choice": json.dumps(value)} for key, value in protocol.items()],
    }
    for path in tables:
        write_study_table(rows[path.stem], path, base, label)


if __name__ == "__main__":
    run_step(main)
