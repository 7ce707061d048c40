"""Score one study under each of its variants, and write its tables."""

import json

from step import Job, step

from study_job import open_study, write_tables


@step()
def main(job: Job) -> None:
    study, protocol = open_study(job), job.settings["protocol"]
    tables = {}
    for name, variant in study.design.variants.items():
        choices = protocol | {"protocol.removed_may_return": variant.removed_may_return}
        rows = [{"key": key, "choice": json.dumps(choices[key])} for key in sorted(choices)]
        tables[name] = {"protocol": rows}
    write_tables(job, study.score() | study.tables(tables))
