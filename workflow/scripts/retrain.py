"""Retrain those of one shard's removals that the store lacks."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import unpack_removals
from contrashift.evaluation.shards import Series, Shard
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import load_with_judge


@step()
def main(job: Job) -> Iterable[Path]:
    folder, ratings = Path(job.params["folder"]), Ratings.load(job.input("ratings"))
    store = Store(folder, *load_with_judge(folder, ratings), threads=job.threads)
    header, arrays = formats.REMOVALS.load(job.input("removals"))
    series, shard = Series.parse(header["series"]), Shard.parse(job.input("removals").stem)
    assert shard is not None
    removals = iter(unpack_removals(arrays))
    groups = [[next(removals) for _ in users] for users, _ in series.retrainings(shard)]
    store.shard(series, shard, groups, compute=True)
    return store.used
