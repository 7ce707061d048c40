"""Draw figures from result tables. Each PNG is named for its figure."""

from step import Job, run_step

from reproduction.report.drawing import draw_figures
from reproduction.tables import Tables


def main(job: Job) -> None:
    draw_figures(Tables.of_files(job.inputs["tables"]), job.outputs["pngs"])


if __name__ == "__main__":
    run_step(main)
