"""Print the models, core-hours and disk that the rest of a run needs."""

import json
import tempfile
from pathlib import Path
from typing import Any

from snakemake.utils import available_cpu_count

from planning.cost import describe_cost, remaining_jobs
from planning.speed import slowness
from scripts.step import run_step


def main(snakefile: Path, config: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.json")
        path.write_text(json.dumps(config), "utf-8")
        jobs = remaining_jobs(snakefile, path)
    print(describe_cost(jobs, slowness, available_cpu_count()))


if __name__ == "__main__":
    run_step(main)
