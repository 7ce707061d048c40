"""Draw figures from result tables. Each PNG is named for its figure."""

from step import Job, step

from reproduction.report.drawing import draw_figures
from reproduction.tables import Tables


@step()
def main(job: Job) -> None:
    draw_figures(Tables.of_files(job.inputs["tables"]), job.outputs["pngs"])
