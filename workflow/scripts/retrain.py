"""Retrain those of one shard's removals that the store lacks."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import load_groups
from contrashift.evaluation.store import Store, load_with_judge


@step()
def main(job: Job) -> Iterable[Path]:
    folder, ratings = Path(job.params["folder"]), Ratings.load(job.input("ratings"))
    store = Store(folder, *load_with_judge(folder, ratings), threads=job.threads)
    store.shard(*load_groups(job.input("removals")), compute=True)
    return store.used
