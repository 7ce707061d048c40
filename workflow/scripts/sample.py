"""Draw what each retraining of one shard will lack."""

from pathlib import Path

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.studies.contra.removals import Sampler, save_removals
from contrashift.studies.contra.shard import Shard
from contrashift.studies.contra.users import draw_users
from scripts.step import run_step


def main(
    ratings: Path,
    dataset: str,
    series: str,
    shard: str,
    min_ratings: int,
    removed_fraction: float,
    removals: Path,
) -> None:
    block = Shard.parse(shard)
    if block is None:
        raise InputError(f"{shard!r} is not the name of a shard")
    data = Ratings.load(ratings)
    users = draw_users(data, dataset, min_ratings, block.places.stop)[block.places.start :]
    sampler = Sampler(data, dataset, removed_fraction, series.endswith("-fresh-seeds"))
    draw = sampler.subset if series.startswith("subsets") else sampler.control
    save_removals(removals, [draw(u, n) for u in users.tolist() for n in block.numbers], series)


if __name__ == "__main__":
    run_step(main)
