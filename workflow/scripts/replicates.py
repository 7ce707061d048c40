"""Gather the values of a study's replicates, whose tables lie in a folder each."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from step import Job, step

from contrashift.evaluation.replicates import replicate_values
from contrashift.tables import read_table, write_table


@step()
def main(job: Job) -> None:
    by_folder: dict[Path, dict[str, pd.DataFrame]] = defaultdict(dict)
    for part in job.inputs["parts"]:
        by_folder[part.parent][part.stem] = read_table(part)
    write_table(replicate_values(list(by_folder.values())), job.output("table"))
