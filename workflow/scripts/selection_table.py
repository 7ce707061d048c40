"""Tabulate a model's whole grid on one data set. Each curve is named after its cell."""

import pandas as pd

from step import Job, step

from contrashift.tables import write_table
from reproduction.selection import selection_of


@step()
def main(job: Job) -> None:
    dataset, model, table = job.wildcards["dataset"], job.wildcards["model"], job.output("table")
    cells, eligible = job.settings["cells"], job.settings["eligible"]
    selection = selection_of(model)
    curves = {cell: selection.Curve.load(table.with_name(f"{cell}.json")) for cell in cells}
    chosen = selection.best_curve([curves[name] for name in eligible])
    rows = [
        {"dataset": dataset, **curve.row(), "eligible": name in eligible, "chosen": curve is chosen}
        for name, curve in curves.items()
    ]
    write_table(pd.DataFrame(rows).assign(model=model), table)
