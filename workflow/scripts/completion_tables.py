"""Join the data sets' parts into the completion paper's tables."""

from step import Job, step

from contrashift.tables import read_table, write_table
from reproduction.completion.tables import join_parts


@step()
def main(job: Job) -> None:
    # A part is <dataset>/<table>.csv, or <dataset>/<table>-<shard>.csv.
    parts, folder = job.inputs["parts"], job.outputs["tables"][0].parent
    named = [(part.stem.partition("-")[0], part.parent.name, read_table(part)) for part in parts]
    for name, table in join_parts(named).items():
        write_table(table, folder / f"{name}.csv")
