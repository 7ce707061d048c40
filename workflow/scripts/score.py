"""Score one study under each of its readings, and write its tables."""

import json

from step import Job, run_step

from contrashift.evaluation.study import stacked
from study_job import open_study, write_tables


def main(job: Job) -> None:
    study, protocol = open_study(job), job.settings["protocol"]
    choices = {
        reading: [
            {"key": key, "choice": json.dumps(choice)}
            for key, choice in sorted(
                (protocol | {"protocol.removed_may_return": counted.removed_may_return}).items()
            )
        ]
        for reading, counted in study.design.readings.items()
    }
    write_tables(job, study.score() | study.tables({"protocol": stacked(choices)}))


if __name__ == "__main__":
    run_step(main)
