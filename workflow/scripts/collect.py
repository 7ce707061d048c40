"""Stack each table from the parts that have its name, in the order given."""

import pandas as pd

from step import Job, step

from contrashift.tables import read_table, write_table


@step()
def main(job: Job) -> None:
    for table in job.outputs["tables"]:
        name = table.name.removeprefix("sensitivity_")
        read = [read_table(part) for part in job.inputs["parts"] if part.name == name]
        write_table(pd.concat([part for part in read if len(part)] or read[:1]), table)
