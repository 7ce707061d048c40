"""Draw the ratings to remove in each retraining of one shard."""

from step import Job, step

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import Sampler, draw_users, pack_removals
from contrashift.evaluation.shards import Series, Shard
from contrashift.models.registry import family_of


@step()
def main(job: Job) -> None:
    asked, dataset = job.settings, job.wildcards["dataset"]
    family = family_of(asked["name"], asked["model_settings"])
    data = family.training_data(Ratings.load(job.input("ratings")), asked["model_settings"])
    series, shard = Series.parse(job.wildcards["series"]), Shard.parse(job.wildcards["shard"])
    assert shard is not None
    count, replicate = (series.pool or shard.indices).stop, asked["replicate"]
    users = draw_users(data, dataset, asked["min_ratings"], count, replicate)
    sampler = Sampler(data, dataset, asked["removed_fraction"], series.fresh_seeds, replicate)
    removals = [each for group in sampler.groups(series, shard, users) for each in group]
    formats.REMOVALS.save(job.output("removals"), {"series": series.name}, pack_removals(removals))
