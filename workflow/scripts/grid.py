"""Score Contra+ at every cell of its grid, and at any further values of k and η."""

from typing import Any

from step import run_step

from contrashift.evaluation.tuning import TuningSet
from reproduction.contra.nudges import nudge_tables
from study_job import StudyJob

# Enough to draw the grid, whose cost would otherwise exceed that of tuning several times.
_USERS_OF_A_WIDE_STUDY = 200


def main(study: StudyJob, further_nudges: dict[str, Any]) -> None:
    count = _USERS_OF_A_WIDE_STUDY if study.design.shares_retrainings else None
    users = TuningSet(study.model, study.design, study.outcomes("scored")[:count])
    study.write(study.tables(nudge_tables(users, further_nudges)))


if __name__ == "__main__":
    run_step(main)
