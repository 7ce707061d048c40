"""Score Contra+ at every cell of its grid, and at any further values of k and η."""

from step import Job, step

from contrashift.evaluation.tuning import TuningSet
from reproduction.contra.nudges import nudge_tables
from study_job import open_study, write_tables

# Enough to draw the grid, whose cost would otherwise exceed that of tuning several times.
_USERS_OF_A_WIDE_STUDY = 200


@step()
def main(job: Job) -> None:
    study = open_study(job)
    count = _USERS_OF_A_WIDE_STUDY if study.design.shares_retrainings else None
    users = TuningSet(study.model, study.design, study.outcomes("scored")[:count], study.lists)
    write_tables(job, study.tables(nudge_tables(users, job.settings["further_nudges"])))
